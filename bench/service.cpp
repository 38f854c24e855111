// Times a Service. It prints the decisions a second of one thread and of two, and then the 99th
// percentile of a decision in microseconds, without and with a refit under way.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <iostream>
#include <iterator>
#include <ivbandit/serving/service.hpp>
#include <random>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Visitors {
 public:
  explicit Visitors(unsigned seed) : random_(seed), prefix_(std::to_string(seed) + "-") {}

  // Returns the seconds that the decision took.
  double serve(ivbandit::Service& service, bool rewarded) {
    ivbandit::Request request;
    request.arms = 5;
    for (int j = 0; j < 8; ++j) request.context.push_back(normal_(random_));
    const std::string id = prefix_ + std::to_string(count_++);
    const auto start = Clock::now();
    const std::size_t arm = service.choose(id, request).arm;
    const double taken = seconds_since(start);
    if (rewarded) service.observe(id, std::sin(request.context[arm]) + normal_(random_) / 4);
    return taken;
  }

 private:
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  std::string prefix_;
  long count_ = 0;
};

double rate(const std::string& policy, unsigned threads) {
  constexpr int kDecisions = 20'000;
  ivbandit::Service service(policy);
  std::vector<std::thread> running;
  const auto start = Clock::now();
  for (unsigned seed = 0; seed < threads; ++seed) {
    running.emplace_back([&, seed] {
      Visitors visitors(seed);
      for (int t = 0; t < kDecisions; ++t) visitors.serve(service, false);
    });
  }
  for (std::thread& thread : running) thread.join();
  return threads * kDecisions / seconds_since(start);
}

double percentile(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return 1e6 * times[times.size() * 99 / 100];
}

}  // namespace

int main(int /*count*/, char** arguments) {
  std::ifstream file(arguments[1], std::ios::binary);
  const std::string fresh(std::istreambuf_iterator<char>(file), {});

  // The sink holds the learner back, so that it has several refits to make at a known time.
  std::atomic<bool> held = false;
  ivbandit::ServiceOptions options;
  options.sink = [&](const ivbandit::ServiceEvent& event) {
    while (held && event.kind == ivbandit::ServiceEvent::Kind::kClosed)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  ivbandit::Service service(fresh, options);
  Visitors visitors(9);
  for (int t = 0; t < 5000; ++t) visitors.serve(service, true);
  service.learn();
  const std::string trained = service.saved_policy();

  held = true;
  std::vector<double> usual, refitting;
  for (int t = 0; t < 10'000; ++t) usual.push_back(visitors.serve(service, true));
  std::atomic<bool> learnt = false;
  held = false;
  std::thread waiter([&] { learnt = service.learn() > 0; });
  while (!learnt) refitting.push_back(visitors.serve(service, false));
  waiter.join();
  std::cout << rate(trained, 1) << ' ' << rate(trained, 2) << ' ' << percentile(usual) << ' '
            << percentile(refitting) << '\n';
}
