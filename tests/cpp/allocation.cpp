#include <atomic>

#include "fixtures.hpp"

extern std::atomic<long> allocations;  // counting_allocations.cpp counts them.

namespace {

template <typename Call>
long allocations_in(const Call& call) {
  const long before = allocations;
  call();
  return allocations - before;
}

}  // namespace

TEST_CASE("allocations are counted") {
  std::vector<double> grown;
  CHECK(allocations_in([&] { grown.resize(5); }) == 1);
#if defined(IVBANDIT_WRAPS_MALLOC)
  CHECK(allocations_in([] { return detail::zeros(3, 3); }) == 1);  // This is the library's code.
#endif
}

TEST_CASE("a warm decision with a polynomial kernel allocates nothing") {
  constexpr Index kWarm = 20;
  const RowMatrix draws = normals(70, 3, 2);
  const Vector value = Vector::LinSpaced(3, 1, 2);
  for (auto& policy : every_policy(Kernel::polynomial(2))) {
    for (Index t = 0; t < draws.rows(); ++t) {
      policy->after_observing();
      const RowMatrix actions = normals(3, 1, t / 7);
      Rounds round = Rounds::one({&draws(t, 0), 1, 1}, actions, {&draws(t, 1), 1, 1});
      if (t % 2 == 0) round.value = value;
      Decision decision;
      const auto choose = [&] { decision = policy->choose(round); };
      if (t < kWarm) choose();
      if (t >= kWarm) CHECK(allocations_in(choose) == 0);
      policy->observe(decision.id, draws(t, 2) > 0 ? 1 : 0);
    }
  }
}
