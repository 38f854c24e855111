// What a service keeps around a policy: a lock, and the two places where an epoch may end.
#pragma once

#include <ivbandit/ivbandit.hpp>
#include <memory>
#include <mutex>
#include <utility>

// Any thread may call it. Bad input throws std::invalid_argument.
class Service {
 public:
  struct Offer {
    ivbandit::Index id;
    ivbandit::Index arm;
    double probability;
  };

  Service(std::unique_ptr<ivbandit::Policy> policy, ivbandit::RowMatrix actions)
      : policy_(std::move(policy)), actions_(std::move(actions)) {}

  Offer choose(double context, double instrument) {
    const auto round = ivbandit::Rounds::one({&context, 1, 1}, actions_, {&instrument, 1, 1});
    const std::scoped_lock lock(mutex_);
    policy_->before_choosing(round);
    const ivbandit::Decision decision = policy_->choose(round);
    return {decision.id, decision.arm, decision.probability};
  }

  void observe(ivbandit::Index id, double reward) {
    const std::scoped_lock lock(mutex_);
    policy_->observe(id, reward);
    policy_->after_observing();
  }

  void save(const std::filesystem::path& path) {
    const std::scoped_lock lock(mutex_);
    ivbandit::save(*policy_, path);
  }

 private:
  std::mutex mutex_;
  std::unique_ptr<ivbandit::Policy> policy_;
  ivbandit::RowMatrix actions_;
};
