// The arm model's long work: a refit, making room among the kept rows, or one after the other.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/evidence/rows/row_refit.hpp"

namespace ivbandit::detail {

// What it is given must stay as it is until it is handed over.
class RefitTask {
 public:
  void plan_refit(const RowRecord& evidence, const FittedArms& last, Index rank,
                  bool is_draft = false, const Log* log = nullptr) {
    refit_.emplace(evidence, last, rank, is_draft, log, steps_);
  }

  // Turns the older half of the rows into sums.
  void plan_room(const RowRecord& evidence, const FittedArms& last) {
    const ArmPosterior& posterior = refit_ ? refit_->posterior() : last.posterior;
    const RowSums& older = refit_ ? refit_->older() : evidence.older();
    steps_.then([&] {
      design_.emplace(evidence.kept(), evidence.kept().size() / 2, evidence.catalogue(),
                      posterior.features, posterior.own_keys(), steps_);
      steps_.then(design_->cost_of_pass(), [&] { design_->plan_summary(posterior, older, sums_); });
    });
  }

  bool refits() const { return refit_.has_value(); }
  Steps& steps() { return steps_; }

  // Once all steps are taken.
  void hand_over(FittedArms& fitted, RowRecord& evidence) {
    if (refit_) refit_->hand_over(fitted, evidence);
    if (design_) evidence.replace_rows(design_->size(), std::move(sums_));
  }

 private:
  Steps steps_;
  std::optional<RowRefit> refit_;
  std::optional<RowDesign> design_;  // Of the rows to be summed.
  RowSums sums_;
};

// A task refers to the members of one learner, so it does not follow a copy or a move of that.
struct TaskInPlace {
  std::unique_ptr<RefitTask> task;

  TaskInPlace() = default;
  TaskInPlace(const TaskInPlace& /*other*/) noexcept {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it reads nothing of the other.
  TaskInPlace& operator=(const TaskInPlace& /*other*/) noexcept {
    task.reset();
    return *this;
  }
};

}  // namespace ivbandit::detail
