// The body of Service. Exactly one file of a program includes it, or links ivbandit::service.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <random>
#include <thread>

#include "ivbandit/ivbandit.hpp"
#include "ivbandit/serving/open_decisions.hpp"
#include "ivbandit/serving/requests.hpp"

namespace ivbandit {

class Service::Body {
 public:
  Body(const std::string& policy, ServiceOptions options)
      : options_(std::move(options)), policy_(from_bytes(policy).policy) {
    detail::require(policy_ != nullptr, "a service needs a policy, not a regression model");
    detail::require(options_.reward_window.value_or(1) > 0, "reward_window must be positive");
    detail::require(options_.reward_window || !options_.default_reward,
                    "a default_reward needs a reward_window, after which it is earned");
    rules_ = policy_->fresh(policy_->options().seed);
    schema_ = policy_->schema();
    policy_->on_warning(options_.on_warning);
    if (options_.default_reward)
      Backstage::check_outcome(*rules_, 1, 0, *options_.default_reward, {});
    while (const auto event = options_.history ? options_.history() : std::nullopt) replay(*event);
    for (Shard& shard : shards_) {
      if (!options_.default_reward) shard.open.settle_rewarded();
    }
    publish();
    learner_ = std::thread([this] { keep_learning(); });
  }
  Body(const Body&) = delete;
  Body(Body&&) = delete;
  Body& operator=(const Body&) = delete;
  Body& operator=(Body&&) = delete;

  ~Body() {
    {
      const std::lock_guard turn(pausing_);
      stopping_ = true;
    }
    wake_.notify_all();
    learner_.join();
  }

  Choice choose(const std::string& id, const Request& request) {
    detail::require(detail::length(id) <= limits::kText, "an id is over the limit of ",
                    limits::kText, " bytes");
    if (!started_) start(request);
    Shard& shard = shard_of(id);
    std::unique_lock turn(shard.open.mutex);
    const std::shared_ptr<const Snapshot> frozen = shard.frozen;
    const auto waiting = static_cast<Index>(shard.open.size() * kShards);  // About.
    turn.unlock();
    const detail::RequestRound asked(request, *frozen, schema_);
    const std::uint64_t seed = detail::seed_for(seed_, id);
    Choice choice = detail::RequestRound::choice_of(
        Backstage::propose(*frozen, asked.round, static_cast<Index>(request.k), waiting, seed));
    ServiceEvent event{Kind::kChosen, id, now(), request, choice, {}, {}};
    turn.lock();
    if (const ServiceEvent* earlier = shard.open.find(id)) return earlier->choice;
    tell(event);
    shard.open.open(std::move(event));
    return choice;
  }

  bool observe(const std::string& id, Span<double> rewards, std::optional<std::size_t> taken) {
    detail::OpenDecisions& open = shard_of(id).open;
    std::unique_lock turn(open.mutex);
    const ServiceEvent* made = open.find(id);
    if (made == nullptr || made->reward || is_over(*made)) return false;
    const Request& asked = made->request;
    const bool own_arms = asked.arms == 0 && asked.actions.empty() && asked.items.empty();
    const bool drawn = !asked.interval.empty() || (own_arms && !schema_.interval.empty());
    const Index places = std::max<Index>(detail::length(made->choice.arms), 1);
    detail::require(rewards.size() == places, "the decision takes ", places, " rewards, got ",
                    rewards.size());
    detail::require(asked.k == 0 || !taken, "a slate takes no `taken`");
    for (const double reward : rewards)
      Backstage::check_outcome(*rules_, drawn ? 0 : detail::length(made->choice.probabilities),
                               static_cast<Index>(made->choice.arm), reward, arm_of(taken));
    ServiceEvent event{Kind::kRewarded, id, made->time, {}, {}, detail::total(rewards), taken};
    if (asked.k > 0) event.rewards.assign(rewards.begin(), rewards.end());
    tell(event);
    credit(event, open);
    // A reward that silence could stand for waits for its window. Otherwise it would be learnt
    // before the silences of its time, and the policy would expect too much.
    if (!options_.default_reward) open.settle(id);
    // Rewards that come faster than they are learnt must wait, or memory would grow without end.
    const bool behind = open.backlog() > room();
    turn.unlock();
    if (behind) learn();
    return true;
  }

  std::int64_t learn() {
    const std::lock_guard turn(learning_);
    detail::OpenDecisions::List found;
    for (Shard& shard : shards_) {
      const std::lock_guard own(shard.open.mutex);
      shard.open.settle_oldest([&](const ServiceEvent& made) { return is_over(made); }, room());
      found.splice(found.end(), shard.open.take_settled());
    }
    found.sort([](const auto& a, const auto& b) { return a.time < b.time; });
    settled_.splice(settled_.end(), found);
    if (settled_.empty()) return policy_->observed();
    for (; !settled_.empty(); settled_.pop_front()) {
      ServiceEvent& event = settled_.front();
      event.kind = Kind::kClosed;
      event.reward = event.reward ? event.reward : options_.default_reward;
      event.observed = policy_->observed();
      tell(event);
      absorb(event);
    }
    publish();
    return policy_->observed();
  }

  std::string saved_policy() {
    const std::lock_guard turn(learning_);
    return to_bytes(*policy_);
  }

 private:
  using Backstage = detail::Backstage;
  using Kind = ServiceEvent::Kind;

  static constexpr std::size_t kShards = 64;
  static constexpr std::size_t kCacheLine = 64;

  struct alignas(kCacheLine) Shard {
    detail::OpenDecisions open;
    std::shared_ptr<const Snapshot> frozen;
  };

  template <typename Clock>
  static double seconds() {
    return std::chrono::duration<double>(Clock::now().time_since_epoch()).count();
  }
  // The calendar is read once, so that setting it moves no window.
  double now() const { return boot_time_ + seconds<std::chrono::steady_clock>(); }

  static std::optional<Index> arm_of(std::optional<std::size_t> taken) {
    return taken ? std::optional(static_cast<Index>(*taken)) : std::nullopt;
  }

  // An earlier service may have dated a decision far ahead, which must not hold up the others.
  bool is_over(const ServiceEvent& made) const {
    return std::abs(now() - made.time) > options_.reward_window.value_or(kInfinity);
  }
  std::size_t room() const { return options_.max_pending / kShards + kShards; }
  Shard& shard_of(const std::string& id) {
    return shards_.at(std::hash<std::string>()(id) % kShards);
  }

  void tell(const ServiceEvent& event) const {
    if (options_.sink) options_.sink(event);
  }

  static void credit(const ServiceEvent& event, detail::OpenDecisions& open) {
    ServiceEvent* made = open.find(event.id);
    if (made == nullptr) return;
    made->reward = event.reward;
    made->taken = event.taken;
    made->rewards = event.rewards;
  }

  // The first request fixes the widths of the inputs, for every thread.
  void start(const Request& request) {
    const std::lock_guard turn(learning_);
    if (!Backstage::has_started(*policy_)) {
      fix_widths(request);
      publish();
    }
    started_ = true;
  }

  void fix_widths(const Request& request) {
    const detail::RequestRound asked(request, *policy_, schema_);
    Backstage::show(*policy_, asked.round);
    Backstage::keep(*policy_, asked.rows.vocabulary);
  }

  void absorb(const ServiceEvent& event) {
    if (!event.reward) return;
    const detail::RequestRound asked(event.request, *policy_, schema_);
    if (event.choice.arms.empty())
      Backstage::learn(*policy_, asked.round, asked.proposal_of(event.choice), *event.reward,
                       arm_of(event.taken), {});
    // A slate that had no rewards earns the default at every place.
    for (Index j = 0; j < detail::length(event.choice.arms); ++j)
      Backstage::learn(*policy_, asked.round, asked.proposal_at(event.choice, j),
                       event.rewards.empty() ? *event.reward : event.rewards.at(j), {}, {});
    Backstage::keep(*policy_, asked.rows.vocabulary);
  }

  void replay(const ServiceEvent& event) {
    detail::OpenDecisions& open = shard_of(event.id).open;
    if (event.kind == Kind::kChosen) {
      if (!Backstage::has_started(*policy_)) fix_widths(event.request);
      open.forget(event.id);
      open.open(event);
    } else if (event.kind == Kind::kRewarded) {
      credit(event, open);
    } else {
      const ServiceEvent* made = open.find(event.id);
      if (made != nullptr && made->time == event.time) open.forget(event.id);
      if (event.observed >= policy_->observed()) absorb(event);
    }
  }

  // Each shard has a count of references of its own, so that threads do not contend for one. The
  // last snapshot is kept, so that no choosing thread has to free it.
  void publish() {
    previous_ =
        std::exchange(latest_, std::make_shared<const Snapshot>(Backstage::freeze(*policy_)));
    for (Shard& shard : shards_) {
      const auto owner = std::make_shared<std::shared_ptr<const Snapshot>>(latest_);
      const std::lock_guard turn(shard.open.mutex);
      shard.frozen = std::shared_ptr<const Snapshot>(owner, latest_.get());
    }
  }

  void keep_learning() {
    constexpr std::chrono::milliseconds kPause{20};
    std::unique_lock turn(pausing_);
    while (!wake_.wait_for(turn, kPause, [&] { return stopping_; })) {
      turn.unlock();
      try {
        learn();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
        // The sink failed. Its event stays for the next try, and learn() throws what it throws.
      }
      turn.lock();
    }
  }

  std::array<Shard, kShards> shards_;
  const ServiceOptions options_;
  const std::uint64_t seed_ =
      options_.seed.value_or(detail::child_seed(std::random_device()(), std::random_device()()));
  const double boot_time_ =
      seconds<std::chrono::system_clock>() - seconds<std::chrono::steady_clock>();
  Schema schema_;
  std::unique_ptr<const Policy> rules_;  // Never changes. It says which rewards can be learnt.
  std::atomic<bool> started_ = false;

  std::mutex learning_;  // Guards the next four.
  std::unique_ptr<Policy> policy_;
  detail::OpenDecisions::List settled_;
  std::shared_ptr<const Snapshot> latest_, previous_;

  std::mutex pausing_;
  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread learner_;
};

// NOLINTBEGIN(misc-definitions-in-headers)
Service::Service(const std::string& policy, ServiceOptions options)
    : body_(std::make_unique<Body>(policy, std::move(options))) {}
Service::~Service() = default;

Choice Service::choose(const std::string& id, const Request& request) {
  return body_->choose(id, request);
}
bool Service::observe(const std::string& id, double reward, std::optional<std::size_t> taken) {
  return body_->observe(id, {&reward, 1}, taken);
}

bool Service::observe_slate(const std::string& id, const std::vector<double>& rewards) {
  return body_->observe(id, rewards, {});
}
std::int64_t Service::learn() { return body_->learn(); }
std::string Service::saved_policy() const { return body_->saved_policy(); }

std::string ServiceEvent::to_bytes() const {
  detail::Archive archive;
  ServiceEvent copy = *this;
  detail::Stored<ServiceEvent>::section(archive, copy);
  return detail::framed(detail::encoded(archive.document()));
}

ServiceEvent ServiceEvent::from_bytes(const std::string& bytes) {
  detail::Archive archive(detail::decoded(detail::unframed(bytes).bytes));
  ServiceEvent event;
  detail::Stored<ServiceEvent>::section(archive, event);
  return event;
}
// NOLINTEND(misc-definitions-in-headers)

}  // namespace ivbandit
