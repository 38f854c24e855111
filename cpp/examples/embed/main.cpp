// embed            plays every policy for clicks that arrive late, and prints how each did
// embed POLICY     loads a saved policy, and serves the requests on standard input:
//                    choose CONTEXT INSTRUMENT     answers with ID ARM PROBABILITY
//                    observe ID REWARD
//                    save
//
// There are three one-hot arms, and the context and the instrument have one column each.
#include <deque>
#include <iomanip>
#include <iostream>
#include <random>
#include <sstream>

#include "service.hpp"

namespace ivb = ivbandit;

namespace {

ivb::RowMatrix arms() { return ivb::RowMatrix::Identity(3, 3); }

// Arm 0 is best where the context is low and arm 2 where it is high. A hidden mood moves the
// context and the clicks alike.
void demonstrate(const char* name, std::unique_ptr<ivb::Policy> policy) {
  constexpr int kRounds = 300;
  constexpr std::size_t kDelay = 3;
  Service service(std::move(policy), arms());
  std::mt19937 random(1);
  const auto uniform = [&] { return static_cast<double>(random()) / 0x1p31 - 1; };
  std::deque<std::pair<ivb::Index, double>> on_their_way;
  double clicks = 0;
  for (int round = 0; round < kRounds; ++round) {
    const double instrument = uniform();
    const double mood = uniform() / 4;
    const double context = instrument + mood;
    const Service::Offer offer = service.choose(context, instrument);
    const double appeal = static_cast<double>(offer.arm - 1) * context + mood;
    clicks += on_their_way.emplace_back(offer.id, appeal > uniform() ? 1 : 0).second;
    if (on_their_way.size() > kDelay) {
      service.observe(on_their_way.front().first, on_their_way.front().second);
      on_their_way.pop_front();
    }
  }
  std::cout << std::left << std::setw(13) << name << " click rate " << std::fixed
            << std::setprecision(2) << clicks / kRounds << '\n';
}

template <typename Kind, typename Options>
void demonstrate(const char* name, Options options) {
  // A line in the context for each arm.
  options.kernel = ivb::Kernel::linear().on({0}) * ivb::Kernel::linear(0).on({1, 2, 3});
  demonstrate(name, std::make_unique<Kind>(options));
}

void answer(Service& service, const std::string& line, const std::filesystem::path& path) {
  std::istringstream request(line);
  std::string verb;
  request >> verb;
  if (double context = 0, instrument = 0; verb == "choose" && request >> context >> instrument) {
    const Service::Offer offer = service.choose(context, instrument);
    std::cout << offer.id << ' ' << offer.arm << ' ' << offer.probability << std::endl;
  } else if (std::pair<ivb::Index, double> given;
             verb == "observe" && request >> given.first >> given.second) {
    service.observe(given.first, given.second);
  } else if (verb == "save") {
    service.save(path);
  } else {
    throw std::invalid_argument("not a request: " + line);
  }
}

void serve(const std::filesystem::path& path) {
  Service service(ivb::load_policy(path), arms());
  std::cout << std::setprecision(17);
  for (std::string line; std::getline(std::cin, line);) {
    try {
      answer(service, line, path);
    } catch (const std::invalid_argument& error) {  // The policy is as it was, so go on.
      std::cout << "error: " << error.what() << std::endl;
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1) {
    serve(argv[1]);
    return 0;
  }
  demonstrate("Uniform", std::make_unique<ivb::Uniform>());
  demonstrate("UCB1", std::make_unique<ivb::UCB1>());
  demonstrate("BetaThompson", std::make_unique<ivb::BetaThompson>());
  demonstrate("EpsilonGreedy", std::make_unique<ivb::EpsilonGreedy>());
  demonstrate("OFULIV", std::make_unique<ivb::OFULIV>());
  demonstrate<ivb::IVBandit>("IVBandit", ivb::IVBanditOptions());
  demonstrate<ivb::DIVELS>("DIVELS", ivb::DIVELSOptions());
  demonstrate<ivb::GKBUCB>("GKBUCB", ivb::GKBUCBOptions());
  demonstrate<ivb::KernelUCB>("KernelUCB", ivb::KernelUCBOptions());
  demonstrate<ivb::KernelTS>("KernelTS", ivb::KernelTSOptions());
  demonstrate<ivb::KernelIGW>("KernelIGW", ivb::KernelIGWOptions());
  return 0;
} catch (const std::exception& error) {
  std::cerr << "embed: " << error.what() << '\n';
  return 1;
}
