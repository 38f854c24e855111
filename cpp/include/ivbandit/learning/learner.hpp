// Keeps a posterior in step with its evidence, as rewards and logs arrive.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "ivbandit/evidence/points/point_evidence.hpp"
#include "ivbandit/evidence/rounds/round_evidence.hpp"
#include "ivbandit/evidence/rows/row_evidence.hpp"
#include "ivbandit/learning/plan.hpp"

namespace ivbandit::detail {

// Its tasks are refits, and making room among the rows that are kept. A long one is done a slice at
// a time, one for each reward that comes meanwhile. Those rewards are held back until it is done,
// so it depends on nothing that is not saved.
class Learner final : private LogReader {
 public:
  Learner(const LearnerSettings& settings, const LearnerPlan& plan);

  const LearnerPlan& plan() const { return plan_; }
  const Posterior& posterior() const { return posterior_; }
  // What choices rest on.
  const Posterior& explored() const { return explored_ ? *explored_ : posterior_; }

  // Null if the evidence is of another kind.
  template <typename Kind>
  const Kind* evidence() const {
    return std::get_if<Kind>(&evidence_);
  }

  // For a plan with the same kind of evidence.
  void follow(const LearnerPlan& plan, const Execution& execution);

  // For a new learner. It takes over what the other has been told, which must be of another kind.
  // The other stays usable.
  void inherit(Learner& other, const Execution& execution);

  // Whether the posterior depends on the arms of the next round. If so, `offer` is shown them.
  bool reads_offers() const {
    return evidence<PointEvidence>() != nullptr &&
           evidence<PointEvidence>()->reads_offers(posterior_);
  }
  void offer(const Rounds& round) { std::get<PointEvidence>(evidence_).offer(round, posterior_); }

  // Comes before each add, and does the work that may take long. Only this can be stopped.
  void prepare(const Execution& execution);
  void add(const RewardedRound& round);

  // If it is stopped, the learner must not be used again.
  void add_log(const Log& log, const Execution& execution);

  // Writes the share's sums.
  void read_share(const Log& log, LogShare& share, const Execution& execution) const;
  // If it is stopped, the learner must not be used again.
  void add_share(const LogShare& share, const Execution& execution);

  // What the errors of its predictions call for, if they are watched.
  std::optional<Adaptation> take_adaptation() { return watch_.take(); }
  void adapt(const Adaptation& adaptation);

  // Ends an epoch. It may leave a task half done.
  void refit(const Execution& execution);

  // Leaves no task half done, and no reward held back.
  void finish(const Execution& execution) {
    while (is_busy()) work(limits::kRounds, execution);
  }

 private:
  friend struct Stored<Learner>;

  struct Task {
    Steps steps;
    Problem problem;
    std::optional<ModelSolver> solver;
  };

  // A task refers to the members of one learner, so it does not follow a copy or a move of that.
  struct TaskInPlace {
    std::unique_ptr<Task> task;

    TaskInPlace() = default;
    TaskInPlace(const TaskInPlace& /*other*/) noexcept {}
    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it reads nothing of the other.
    TaskInPlace& operator=(const TaskInPlace& /*other*/) noexcept {
      task.reset();
      return *this;
    }
  };

  bool is_busy() const { return owes_refit_ || owes_room_; }
  bool full() const;
  Due due(Occasion occasion) const;

  void ensure_room(const Execution& execution) override;
  void settle(Occasion occasion, const Execution& execution) override;
  void start_room(const Execution& execution);

  // Takes the first slice. If that is stopped, nothing is owed.
  void start(bool refits, bool makes_room, const Execution& execution);

  // Empty stands for making room.
  std::unique_ptr<Task> plan_task(const std::optional<FitRequest>& request);
  void end(Task& task);

  // At once.
  void fit(Occasion occasion, const Execution& execution);

  // Takes the task that is owed as far as so many slices go. If it was stopped, or is not at hand,
  // it starts again, and comes to the same.
  void work(Index slices, const Execution& execution);

  void learn(const RewardedRound& round, Index arm);

  // A held row is [context, action, any instrument, reward].
  Index held_columns() const {
    return plan_.inputs.layout.round_columns() + plan_.inputs.layout.arm_columns() + 1;
  }
  void hold(const RewardedRound& round, Index arm);
  void release_held();

  LearnerPlan plan_;
  std::variant<RowEvidence, PointEvidence, RoundEvidence> evidence_;
  Posterior posterior_;
  std::optional<Posterior> explored_;
  ChangeWatch watch_;

  // The refit comes first where both are owed.
  bool owes_refit_ = false;
  bool owes_room_ = false;
  Index slices_ = 0;  // Those that the task under way has had.
  std::vector<double> held_;
  std::vector<std::vector<double>> held_keys_;  // For each, the pairs and the item's keys.
  TaskInPlace in_place_;
};

}  // namespace ivbandit::detail
