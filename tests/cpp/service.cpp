#include <catch2/catch.hpp>
#include <ivbandit/serving/service_body.hpp>

namespace {

ivbandit::Request visit(int t) {
  ivbandit::Request request;
  request.record = {
      {"country", t % 2 == 0 ? "SE" : "ES"}, {"age", std::nullopt}, {"vip", t % 3 == 0}};
  request.items = {{"hat", {{"warm", 1}}}, {"cap", {{"warm", 0}}}};
  return request;
}

double reward_of(int t, std::size_t arm) { return static_cast<int>(arm) == t % 2 ? 1 : 0; }

struct Journal {
  std::mutex mutex;
  std::vector<std::string> events;
  std::atomic<bool> full = false;

  ivbandit::ServiceOptions options() {
    ivbandit::ServiceOptions result;
    result.sink = [this](const ivbandit::ServiceEvent& event) {
      if (full) throw std::runtime_error("the disk is full");
      const std::lock_guard turn(mutex);
      events.push_back(event.to_bytes());
    };
    result.history = [past = events, next = std::size_t{0}]() mutable {
      return next < past.size() ? std::optional(ivbandit::ServiceEvent::from_bytes(past[next++]))
                                : std::nullopt;
    };
    return result;
  }
};

}  // namespace

TEST_CASE("a policy chooses among named items") {
  ivbandit::IVBandit policy;
  double earned = 0;
  for (int t = 0; t < 150; ++t) {
    const ivbandit::Decision made = policy.choose_item(visit(t).record, visit(t).items);
    policy.observe(made.id, reward_of(t, made.arm));
    earned += t >= 100 ? reward_of(t, made.arm) : 0;
  }
  CHECK(earned > 40);
  CHECK(policy.unfamiliar() >= 150);
}

TEST_CASE("a policy fills a slate, given an embedding and tags") {
  ivbandit::IVBandit policy;
  ivbandit::Slate slate;
  const std::vector<ivbandit::Item> items{{"hat"}, {"cap"}, {"fez"}, {"hood"}};
  for (int t = 0; t < 400; ++t) {
    const ivbandit::Fields record{{"taste", std::vector{std::sin(t), 1.0}},
                                  {"tags", std::vector<std::string>{"new"}}};
    slate = policy.choose_items(record, items, 2);
    const std::vector<double> rewards{static_cast<double>(slate.arms[0]),
                                      static_cast<double>(slate.arms[1]) / 2};
    CHECK_THROWS_AS(policy.observe(slate.id, 1), std::invalid_argument);
    policy.observe_slate(slate.id, rewards);
  }
  CHECK(slate.by_place(0, 3) > 0.7);
  CHECK(std::abs(policy.exposure()[1] - 0.5) < 0.1);
}

TEST_CASE("a service's slates survive a restart") {
  Journal journal;
  ivbandit::Request request = visit(0);
  request.k = 2;
  request.record["tags"] = std::vector<std::string>{"a", "b"};
  ivbandit::Choice made;
  {
    ivbandit::Service service(to_bytes(ivbandit::IVBandit()), journal.options());
    made = service.choose("a", request);
  }
  ivbandit::Service later(to_bytes(ivbandit::IVBandit()), journal.options());
  CHECK(made.arms.size() == 2);
  CHECK(later.choose("a", request).arms == made.arms);
  CHECK_THROWS_AS(later.observe("a", 1), std::invalid_argument);
  CHECK(later.observe_slate("a", {0, 1}));
  CHECK(later.learn() == 2);
}

TEST_CASE("threads serve while a service learns") {
  ivbandit::Service service(to_bytes(ivbandit::IVBandit()));
  std::atomic<int> credited = 0;
  const auto serve = [&] {
    for (int t = 0; t < 100; ++t) {
      const std::string id = ivbandit::detail::message(std::this_thread::get_id(), "-", t);
      const std::size_t arm = service.choose(id, visit(t)).arm;
      credited += service.observe(id, reward_of(t, arm)) ? 1 : 0;
      credited += service.observe(id, 9) ? 1 : 0;
    }
  };
  std::thread other(serve);
  serve();
  other.join();
  CHECK(credited == 200);
  CHECK(service.learn() == 200);
  CHECK(service.choose("se", visit(0)).probabilities[0] > 0.8);
  CHECK(service.choose("es", visit(1)).probabilities[1] > 0.8);
}

TEST_CASE("a service restarts from its events, and learns each reward once") {
  Journal journal;
  const std::string first = to_bytes(ivbandit::IVBandit());
  std::string halfway, last;
  ivbandit::Choice open;
  {
    ivbandit::Service service(first, journal.options());
    open = service.choose("open", visit(0));
    for (int t = 0; t < 40; ++t) {
      const std::string id = std::to_string(t);
      service.observe(id, reward_of(t, service.choose(id, visit(t)).arm));
      if (t == 19 && service.learn() == 20) halfway = service.saved_policy();
    }
    service.learn();
    last = service.saved_policy();
    journal.full = true;
    CHECK_THROWS(service.choose("unseen", visit(0)));
    CHECK_THROWS(service.observe("open", 1));
    journal.full = false;
  }
  for (const std::string& start : {first, halfway, last}) {
    ivbandit::ServiceOptions options = journal.options();
    options.sink = {};
    ivbandit::Service again(start, options);
    CHECK(again.learn() == 40);
    CHECK(again.choose("open", visit(1)).probabilities == open.probabilities);
    CHECK_FALSE(again.observe("unseen", 1));
    CHECK(again.observe("open", 1));
    CHECK(again.learn() == 41);
  }
}

TEST_CASE("a service learns a click together with the silences of its window") {
  ivbandit::ServiceOptions options;
  options.reward_window = 100;
  options.default_reward = 0;
  ivbandit::Request request;
  request.interval = {2, 10};
  request.unit_cost = 3;
  Journal journal;
  options.sink = journal.options().sink;
  {
    ivbandit::Service service(to_bytes(ivbandit::IVBandit()), options);
    CHECK(service.choose("a", request).action >= 3);
    service.choose("b", request);
    CHECK_THROWS_AS(service.observe("a", 1, 0), std::invalid_argument);
    CHECK(service.observe("a", 1));
    CHECK(service.learn() == 0);
  }
  options.history = journal.options().history;
  options.reward_window = 1e-9;
  ivbandit::Service later(to_bytes(ivbandit::IVBandit()), options);
  CHECK_FALSE(later.observe("b", 1));
  CHECK(later.learn() == 2);
}

TEST_CASE("a service passes on its policy's warnings") {
  std::vector<std::string> warnings;
  ivbandit::ServiceOptions options;
  options.on_warning = [&](const std::string& text) { warnings.push_back(text); };
  ivbandit::Service service(to_bytes(ivbandit::IVBandit()), options);
  for (int t = 0; t < 60; ++t) {
    const std::size_t arm = service.choose(std::to_string(t), visit(t)).arm;
    service.observe(std::to_string(t), t == 30 ? 1e6 : reward_of(t, arm) + t % 7);
    service.learn();
  }
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], Catch::Contains("may be a mistake"));
}

TEST_CASE("two services draw alike only if they are given one seed") {
  const auto arms = [](std::optional<std::uint64_t> seed) {
    ivbandit::ServiceOptions options;
    options.seed = seed;
    ivbandit::Service service(to_bytes(ivbandit::Uniform()), options);
    std::vector<std::size_t> found(64);
    for (int t = 0; t < 64; ++t) found[t] = service.choose(std::to_string(t), visit(t)).arm;
    return found;
  };
  CHECK(arms(7) == arms(7));
  CHECK(arms({}) != arms({}));
}

TEST_CASE("choosing from an interval ends a due epoch") {
  ivbandit::IVBandit policy;
  const ivbandit::Interval prices(2, 10);
  for (int t = 0; t < 100; ++t) {
    const ivbandit::IntervalDecision made = policy.choose({}, prices, ivbandit::Margin(2));
    policy.observe(made.id, 12 - made.action);
  }
  CHECK(policy.best({}, prices, ivbandit::Margin(2)).action == Approx(7).margin(0.5));
}
