// Two models can stand behind a policy. The arm model says what a choice earns, and the kernel
// model says what f is. This runs whichever are needed, and says which one answers what:
//
//                                              chooses         predicts
//   no kernel given, nothing confounded        arm model       arm model
//   no kernel given, instruments or refusals   arm model       kernel model
//   a kernel given, or a log with instruments  kernel model    kernel model
//
// A log with instruments goes to the arm model after all if its action is a dose or its context has
// many levels. Under a link, a control function on the kernel model's rows takes its place. For the
// target kStructural the kernel model chooses whenever it predicts. For kReward the arm model
// chooses wherever the hidden variable treats arms differently, as f then ranks them wrongly.
#pragma once

#include <optional>

#include "ivbandit/learning/arm_learner.hpp"
#include "ivbandit/learning/linked_learner.hpp"
#include "ivbandit/learning/log_share.hpp"

namespace ivbandit {

// What a policy maximises: the mean reward of making a choice, given all that is seen, or f.
enum class Target : std::uint8_t { kReward, kStructural };

namespace detail {

struct PairSettings {
  LearnerSettings kernel_model;
  ArmSettings arm_model;
  bool starts_with_arm_model = false;
  Target target = Target::kReward;
  bool may_link = false;                  // Whether f may have a link that the kernel model lacks,
  std::optional<FamilyKind> family = {};  // and the family that gives it, if there is one.
};

class ModelPair {
 public:
  explicit ModelPair(PairSettings settings);

  const PairSettings& settings() const { return settings_; }
  // It checks the input even while it does not run.
  const Learner& kernel_model() const { return kernel_model_; }

  Beliefs beliefs() const;

  // In a log that live rewards can overrule. Empty if there is none.
  std::optional<Trust> trust() const {
    if (!runs_kernel_model_) return arm_model_->posterior().trust;
    if (log_is_own_) return {};
    return linked_posterior() != nullptr ? linked_->trust() : kernel_model_.trust();
  }

  bool learns_every_round() const { return arm_model_ || kernel_model_.learns_every_round(); }
  bool reads_offers() const { return runs_kernel_model_ && kernel_model_.reads_offers(); }
  void offer(const Rounds& round) { kernel_model_.offer(round); }

  void start(const Layout& layout);

  // If it is stopped, neither model has counted the reward.
  void add(const RewardedRound& round, const Execution& execution);
  void add_log(const Log& log, const Execution& execution);

  // Writes the share's sums.
  void read_share(Log log, LogShare& share, const Execution& execution) const;
  void add_share(const LogShare& share, const Execution& execution);
  void refit(const Execution& execution);

  void finish(const Execution& execution) {
    if (arm_model_) arm_model_->finish(execution);
  }

  // As it was before its first round, but for logs, of which there must be none.
  void forget() {
    const Layout layout = layout_;
    *this = ModelPair(settings_);
    start(layout);
  }

 private:
  friend struct Stored<ModelPair>;

  bool has_arm_rewards() const { return arm_model_ && arm_model_->evidence().rewards() > 0; }

  // Whether an offer was followed is a discrete treatment, which only moments can deal with.
  const Posterior* linked_posterior() const {
    return linked_ && runs_kernel_model_ && !kernel_model_.has_noncompliance()
               ? linked_->posterior()
               : nullptr;
  }

  // The arm model's own, or the one that it would get from this log.
  InputLayout inputs_after(const Log& log) const {
    return has_arm_rewards() || layout_.action > 0 ? arm_model_->evidence().inputs()
                                                   : InputLayout{Layout::of(log)};
  }

  // Whether all of the log's context is exogenous, and it has either a continuous dose or more
  // levels than a kernel should read.
  bool suits_control_function(const Log& log) const;
  void add_to_arm_model(Log log, bool trusted, const Execution& execution);

  void add_to_kernel_model(const Log& log, const Execution& execution);
  void leave_all_to_kernel_model(const Execution& execution) {
    if (!runs_kernel_model_) start_kernel_model(execution);
    arm_model_.reset();
  }

  // The kernel model is told what the arm model believes, as a log without instruments.
  void start_kernel_model(const Execution& execution);

  // If the hidden variable acts on some arms more than on others, the arm model takes over the
  // choices, starting from the rounds that the kernel model has kept.
  void test_arms_alike(const Execution& execution);

  PairSettings settings_;
  Layout layout_;  // Of live rounds. It is empty before the first.
  Learner kernel_model_;
  bool runs_kernel_model_;
  bool log_is_own_ = false;  // Whether the kernel model's log is only what the arm model told it.
  std::optional<ArmLearner> arm_model_;
  std::optional<LinkedLearner> linked_;
  Index tested_at_ = 0;  // The rewards when the arms were last tested for being alike.
};

}  // namespace detail
}  // namespace ivbandit
