#include <map>

#include "fixtures.hpp"
#include "ivbandit/evidence/rounds/two_coins.hpp"

TEST_CASE("pending decisions match a plain map under random traffic") {
  detail::Random random(8);
  detail::Pending pending({1, 1, 0, false});
  std::map<Index, double> expected;
  const std::vector<double> certain{1};
  for (int step = 0; step < 20'000; ++step) {
    if (expected.empty() || random.uniform() < 0.52) {
      const std::vector<double> context{random.uniform()};
      const std::vector<double> action{std::round(context[0])};
      expected[pending.issued()] = context[0];
      pending.add({context, MatrixView(action), {}, certain, 0});
      pending.expire(50, limits::kRounds, [](Index, const detail::PlayedRound&) {});
      if (expected.size() > 50) expected.erase(expected.begin());
      continue;
    }
    const auto [id, context] = *std::next(expected.begin(), random.bits() % expected.size());
    const Index slot = pending.slot_of(id);
    CHECK(pending[slot].context[0] == context);
    CHECK(pending[slot].actions[0][0] == std::round(context));
    pending.close(slot);
    pending.tidy();
    expected.erase(id);
    CHECK(pending.size() == detail::length(expected));
  }
  CHECK(pending.expired() > 0);
}

TEST_CASE("a store of rounds keeps each action once, and gives every menu back") {
  const RowMatrix catalogue = normals(9, 20, 1);
  const std::vector<double> probabilities(9);
  detail::Random random(2);
  detail::RoundStore store({0, 20, 0, false});
  std::vector<RowMatrix> menus;
  Index offered = 0;
  for (Index t = 0; t < 200; ++t) {
    const auto first = static_cast<Index>(random.bits() % 5);
    RowMatrix& menu = menus.emplace_back(catalogue.middleRows(first, 1 + random.bits() % 5));
    if (t % 3 == 0) menu.colwise().reverseInPlace();
    store.add({{}, MatrixView(menu), {}, {probabilities.data(), menu.rows()}, 0});
    offered += menu.rows();
  }
  for (Index t = 0; t < store.size(); ++t) CHECK((store[t].actions == MatrixView(menus[t])));
  CHECK(store.numbers_stored() == catalogue.size() + offered);
}

TEST_CASE("two coins keep each arm's probability and its mean under the second") {
  const std::vector<double> given{0.004, 0.99, 0.006};
  std::vector<double> work;
  Eigen::Array3d mean = Eigen::Array3d::Zero();
  Eigen::Array3d explored = Eigen::Array3d::Zero();  // P(arm, and the first coin says explore).
  constexpr int kSteps = 10'000;
  for (Index arm = 0; arm < 3; ++arm) {
    for (int step = 0; step < kSteps; ++step) {
      const Span<double> second = detail::second_coin(given, arm, (step + 0.5) / kSteps, work);
      mean += given[arm] / kSteps * second.vector().array();
      if (second[1] < 1) explored[arm] += given[arm] / kSteps;
    }
  }
  CHECK(close(mean.matrix(), Span<double>(given).vector(), 1e-5));
  CHECK(close(explored.matrix() / explored.sum(), detail::second_coin(given, 0, 0, work).vector(),
              1e-4));
}

TEST_CASE("separate policies may run on separate threads") {
  auto policies = every_policy(Kernel::linear());
  const RowMatrix actions = normals(3, 1, 1);
  detail::parallel_for(Execution(4), detail::length(policies), [&](Index i, const Execution&) {
    for (int round = 0; round < 30; ++round) {
      if (policies[i]->epoch_due()) policies[i]->end_epoch();
      const Decision decision = policies[i]->choose({}, actions);
      policies[i]->observe(decision.id, decision.arm == 1 ? 1 : 0);
    }
  });
  for (const auto& policy : policies) CHECK(policy->observed() == 30);
}

TEST_CASE("a simulation on threads equals one without") {
  const auto regret = [](Index threads) {
    const IVBandit policy;
    Simulation simulation(envs::Cubic(), policy, {{5, 12}, 1, 0, 4});
    while (!simulation.done()) {
      simulation.play(64, Execution(threads));
      simulation.end_epochs(Execution(threads));
    }
    return simulation.regret(3);
  };
  CHECK(regret(1) == regret(3));
  CHECK(regret(1).back() > 0);
}

TEST_CASE("a price is drawn from an interval, learnt and saved") {
  IVBandit policy;
  const Interval prices(5, 20);
  for (int t = 0; t < 300; ++t) {
    const IntervalDecision made = policy.choose({}, prices, Margin(6));
    REQUIRE((made.action > 6 && made.action <= 20 && made.density > 0));
    policy.observe(made.id, 1e5 / std::pow(made.action, 3) * (1 + 0.2 * std::sin(7 * t)));
    policy.after_observing();
  }
  const Recommendation best = policy.best({}, prices, Margin(6));
  CHECK(std::abs(best.action - 9) < 1);
  CHECK(from_bytes(to_bytes(policy)).policy->best({}, prices, Margin(6)).action == best.action);
  CHECK_THROWS_AS(policy.choose({}, prices, Margin(20)), std::invalid_argument);
  CHECK_THROWS_AS(Interval(2, 1), std::invalid_argument);
}

TEST_CASE("a log of purchases with seasons starts a policy and a regression") {
  const envs::Market world({Demand::kPurchases, 600, LogFlaw::kNone, 1, true});
  const PastRounds log = world.instance(1)->log();
  IVBandit policy;
  policy.warm_start(log.view());
  CHECK(policy.log_trust() == 1);
  DualIV model;
  model.fit({log.actions, log.rewards, log.instruments, {}});
  CHECK(model.link() == "logit");
  CHECK(model.effects(std::vector{9.0}, std::vector{12.0})[0] < 0);
}
