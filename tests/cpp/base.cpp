#include <future>

#include "fixtures.hpp"
#include "ivbandit/base/waiting.hpp"

TEST_CASE("normal draws have the right moments") {
  const Eigen::ArrayXd draws = normals(200'000, 1, 1).array();
  CHECK(std::abs(draws.mean()) < 0.01);
  CHECK(std::abs(draws.square().mean() - 1) < 0.01);
  CHECK(std::abs(draws.square().square().mean() - 3) < 0.1);
}

TEST_CASE("threads run every task once") {
  std::vector<int> visits(1000);
  detail::parallel_for(Execution(4), 1000, [&](Index i, const Execution&) { ++visits[i]; });
  CHECK(std::count(visits.begin(), visits.end(), 1) == 1000);
}

TEST_CASE("a failing task stops the other threads and is rethrown") {
  const auto task = [](Index i, const Execution& inner) {
    if (i == 2) detail::fail("task two");
    while (true) inner.checkpoint();
  };
  CHECK_THROWS_WITH(detail::parallel_for(Execution(3), 3, task), "task two");
}

TEST_CASE("a step on a thread of its own gives its result, or can be left behind") {
  const auto twice = [](int number) { return 2 * number; };
  CHECK(detail::in_one_step({}, 1000, twice, 4) == 8);
  std::promise<void> release;
  const auto wait = [](const std::shared_future<void>& released) { released.wait(); };
  const Execution stopped(1, [] { detail::fail("stop"); });
  CHECK_THROWS_WITH(detail::in_one_step(stopped, 1000, wait, release.get_future().share()), "stop");
  release.set_value();
}
