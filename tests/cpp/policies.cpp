#include <map>

#include "fixtures.hpp"

TEST_CASE("pending decisions match a plain map under random traffic") {
  Random random(8);
  detail::Pending pending({1, 1, 0, false});
  std::map<Index, double> expected;
  const std::vector<double> certain{1};
  for (int step = 0; step < 20'000; ++step) {
    if (expected.empty() || random.uniform() < 0.52) {
      const std::vector<double> context{random.uniform()};
      const std::vector<double> action{std::round(context[0])};
      expected[pending.issued()] = context[0];
      pending.add({context, action, {}, certain, 0});
      pending.expire(50, limits::kRounds, [](Index, const detail::PlayedRound&) {});
      if (expected.size() > 50) expected.erase(expected.begin());
      continue;
    }
    const auto [id, context] = *std::next(expected.begin(), random.bits() % expected.size());
    const Index slot = pending.slot_of(id);
    CHECK(pending[slot].context[0] == context &&
          pending[slot].actions(0, 0) == std::round(context));
    pending.close(slot);
    pending.tidy();
    expected.erase(id);
    CHECK(pending.size() == detail::length(expected));
  }
  CHECK(pending.expired() > 0);
}

TEST_CASE("a simulation on threads equals one without") {
  const auto regret = [](Index threads) {
    const IVBandit policy;
    Simulation simulation(envs::Cubic(), policy, {{5, 12}, 1, 0, 4});
    while (!simulation.done()) {
      simulation.play(64, Execution(threads));
      simulation.end_epochs(Execution(threads));
    }
    return simulation.tally(3).regrets();
  };
  CHECK(regret(1) == regret(3));
  CHECK(regret(1).back() > 0);
}
