// The decisions of a service that have not been learnt yet.
#pragma once

#include <list>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "ivbandit/serving/service.hpp"

namespace ivbandit::detail {

// Some of them, by the hash of their ids, so that threads seldom wait for each other. All of it is
// guarded by `mutex`. A decision is kept as the event that will close it.
class OpenDecisions {
 public:
  using List = std::list<ServiceEvent>;

  std::mutex mutex;

  ServiceEvent* find(const std::string& id) {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : &*found->second;
  }

  void open(ServiceEvent event) {
    waiting_.push_back(std::move(event));
    by_id_.emplace(waiting_.back().id, std::prev(waiting_.end()));
  }

  // It takes no more rewards, and waits for the learner.
  void settle(const std::string& id) {
    const auto place = by_id_.at(id);
    by_id_.erase(id);
    settled_.splice(settled_.end(), waiting_, place);
  }

  template <typename IsOver>
  void settle_oldest(const IsOver& is_over, std::size_t most) {
    while (!waiting_.empty() && (is_over(waiting_.front()) || waiting_.size() > most))
      settle(waiting_.front().id);
  }

  void settle_rewarded() {
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const ServiceEvent& event = *next++;
      if (event.reward) settle(event.id);
    }
  }

  void forget(const std::string& id) {
    if (find(id) == nullptr) return;
    settle(id);
    settled_.pop_back();
  }

  std::size_t size() const { return waiting_.size() + settled_.size(); }
  std::size_t backlog() const { return settled_.size(); }
  List take_settled() { return std::exchange(settled_, {}); }

 private:
  List waiting_, settled_;  // Each oldest first.
  std::unordered_map<std::string_view, List::iterator> by_id_;
};

}  // namespace ivbandit::detail
