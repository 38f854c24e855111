// A policy that many threads can serve from at once, while it learns on a thread of its own.
//
// This header includes no Eigen. Link the CMake target ivbandit::service, or include
// <ivbandit/serving/service_body.hpp> in exactly one of your files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ivbandit/data/fields.hpp"

namespace ivbandit {

// One round. With no arms of any kind, a policy that was made from a table offers its own.
struct Request {
  // One of these, or neither.
  std::vector<double> context;
  Fields record;
  // One of these: a number of arms, a row for each, named items, or the ends of an interval.
  std::size_t arms = 0;
  std::vector<std::vector<double>> actions;
  std::vector<Item> items;
  std::vector<double> interval;
  // Optional, and as in Rounds.
  std::vector<double> instrument, value, cost, available;
  std::optional<double> unit_cost;
  std::size_t k = 0;  // The places of a slate, or 0 for one arm.
};

struct Choice {
  std::size_t arm = 0;
  double probability = 0;             // For an interval, the density of `action`.
  double action = 0;                  // For an interval.
  std::vector<double> probabilities;  // Of all arms.
  double alternative = 0;             // For an interval, a second draw that was as likely.
  // For a slate, the arm at each place and its probability there. `arm` and `probability` are then
  // the first place's, and `probabilities` has a row for each place.
  std::vector<std::size_t> arms = {};
  std::vector<double> at_places = {};
  bool is_shuffled = false;
};

// What happened to a decision. A sink stores these, and a new Service can take them back.
struct ServiceEvent {
  enum class Kind : std::uint8_t { kChosen, kRewarded, kClosed };

  Kind kind = Kind::kChosen;
  std::string id;
  double time = 0;  // Of the decision, in seconds since 1970.
  Request request;  // These two are empty for kRewarded.
  Choice choice;
  std::optional<double> reward;
  std::optional<std::size_t> taken;
  std::int64_t observed = 0;  // For kClosed, the rewards that the policy had learnt before it.
  std::vector<double> rewards = {};  // For a slate, that of each place. `reward` is their sum.

  // With a checksum. Bytes that are damaged throw std::invalid_argument.
  std::string to_bytes() const;
  static ServiceEvent from_bytes(const std::string& bytes);
};

struct ServiceOptions {
  // Seconds after which a decision takes no reward, and earns `default_reward` if there is one.
  std::optional<double> reward_window;
  std::optional<double> default_reward;
  std::size_t max_pending = 1'000'000;  // Beyond about this many, the oldest decisions close early.
  // It is called before an event takes effect, from any thread. If it throws, the event does not.
  std::function<void(const ServiceEvent&)> sink;
  // Gives an earlier service's events in their order, and then nothing.
  std::function<std::optional<ServiceEvent>()> history;
  // It is told, once of each kind, if the data contradict an assumption of the policy. It is called
  // as the policy learns, and must neither throw nor call the service.
  std::function<void(const std::string&)> on_warning;
  // With the id, it decides each draw. Without one, no two services draw alike.
  std::optional<std::uint64_t> seed;
};

class Service {
 public:
  // `policy` is the content of a saved policy's file.
  explicit Service(const std::string& policy, ServiceOptions options = {});
  Service(const Service&) = delete;
  Service(Service&&) = delete;
  Service& operator=(const Service&) = delete;
  Service& operator=(Service&&) = delete;
  ~Service();

  // Until a decision is settled, its id gives the same choice again.
  Choice choose(const std::string& id, const Request& request);
  // False if the decision is unknown, is closed or has had its reward.
  bool observe(const std::string& id, double reward, std::optional<std::size_t> taken = {});
  // The same with a reward for each place of a slate.
  bool observe_slate(const std::string& id, const std::vector<double>& rewards);

  // Learns what is settled, without waiting for the background thread. Returns how many rewards the
  // policy has learnt in all.
  std::int64_t learn();
  // The policy as a file. With the events of the decisions that were open, it restarts the service.
  std::string saved_policy() const;

 private:
  class Body;
  std::unique_ptr<Body> body_;
};

}  // namespace ivbandit
