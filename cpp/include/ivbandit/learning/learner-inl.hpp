#pragma once

#include "ivbandit/learning/learner.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

inline std::variant<RowEvidence, PointEvidence, RoundEvidence> no_evidence(
    EvidenceKind kind, const LearnerSettings& settings) {
  if (kind == EvidenceKind::kRows) return RowEvidence(settings);
  if (kind == EvidenceKind::kPoints) return PointEvidence(settings);
  return RoundEvidence(settings);
}

IVBANDIT_INLINE Learner::Learner(const LearnerSettings& settings, const LearnerPlan& plan)
    : plan_(plan), evidence_(no_evidence(plan.evidence, settings)), watch_(settings.half_life) {
  if (plan.evidence == EvidenceKind::kRows && settings.response)
    posterior_.response() = *settings.response;
  follow(plan, {});
}

IVBANDIT_INLINE void Learner::follow(const LearnerPlan& plan, const Execution& execution) {
  finish(execution);
  plan_ = plan;
  std::visit([&](auto& evidence) { evidence.follow(plan.inputs); }, evidence_);
  if (posterior_.empty()) posterior_.inputs = plan.inputs.layout;
  if (posterior_.tensor && posterior_.inputs.dose() != plan.inputs.layout.dose())
    fit(Occasion::kEpoch, {});
}

IVBANDIT_INLINE void Learner::inherit(Learner& other, const Execution& execution) {
  other.finish(execution);
  if (auto* rows = std::get_if<RowEvidence>(&other.evidence_)) {
    if (rows->record().rewards() == 0) return;
    rows->sum_waiting(other, execution);
    other.settle(Occasion::kEpoch, execution);
    std::get<RoundEvidence>(evidence_).inherit(rows->belief(other.posterior_, execution));
  } else {
    const History& history = std::get<RoundEvidence>(other.evidence_).live().history();
    for (Index i = 0; i < history.size(); ++i) {
      ensure_room(execution);
      std::get<RowEvidence>(evidence_).add_past(history[i], history[i].reward);
    }
  }
  settle(Occasion::kEpoch, execution);
}

IVBANDIT_INLINE void Learner::prepare(const Execution& execution) {
  if (is_busy()) return work(slices_ + 1, execution);
  settle(Occasion::kBeforeReward, execution);
  if (full()) start_room(execution);
}

IVBANDIT_INLINE void Learner::add(const RewardedRound& round) {
  const Index arm = plan_.inputs.regressor == Regressor::kChosen ? round.chosen : round.taken;
  if (is_busy()) return hold(round, arm);
  learn(round, arm);
}

IVBANDIT_INLINE void Learner::add_log(const Log& log, const Execution& execution) {
  finish(execution);
  std::visit(
      [&](auto& evidence) {
        evidence.add_log(log, posterior_, static_cast<LogReader&>(*this), execution);
      },
      evidence_);
}

IVBANDIT_INLINE void Learner::read_share(const Log& log, LogShare& share,
                                         const Execution& execution) const {
  if (const auto* rows = evidence<RowEvidence>())
    return rows->read_share(log, posterior_, share, execution);
  std::get<RoundEvidence>(evidence_).read_share(log, share, execution);
}

IVBANDIT_INLINE void Learner::add_share(const LogShare& share, const Execution& execution) {
  if (auto* rows = std::get_if<RowEvidence>(&evidence_)) {
    rows->add_share(share, posterior_);
  } else {
    std::get<RoundEvidence>(evidence_).add_share(share);
  }
  settle(Occasion::kShare, execution);
}

IVBANDIT_INLINE void Learner::adapt(const Adaptation& adaptation) {
  finish({});
  std::visit([&](auto& evidence) { evidence.adapt(adaptation, posterior_); }, evidence_);
  settle(Occasion::kChange, {});
}

IVBANDIT_INLINE void Learner::refit(const Execution& execution) {
  finish(execution);
  const Due when = due(Occasion::kEpoch);
  if (when == Due::kNow) fit(Occasion::kEpoch, execution);
  if (when == Due::kSoon) start(true, false, execution);
}

IVBANDIT_INLINE bool Learner::full() const {
  return std::visit([](const auto& evidence) { return evidence.full(); }, evidence_);
}

IVBANDIT_INLINE Due Learner::due(Occasion occasion) const {
  return std::visit([&](const auto& evidence) { return evidence.due(posterior_, occasion); },
                    evidence_);
}

IVBANDIT_INLINE void Learner::ensure_room(const Execution& execution) {
  if (!full()) return;
  start_room(execution);
  finish(execution);
}

IVBANDIT_INLINE void Learner::settle(Occasion occasion, const Execution& execution) {
  if (due(occasion) != Due::kNot) fit(occasion, execution);
}

IVBANDIT_INLINE void Learner::start_room(const Execution& execution) {
  const Due when = due(Occasion::kRoom);
  if (when == Due::kNow) fit(Occasion::kRoom, execution);
  start(when == Due::kSoon, true, execution);
}

IVBANDIT_INLINE void Learner::start(bool refits, bool makes_room, const Execution& execution) {
  owes_refit_ = refits;
  owes_room_ = makes_room;
  try {
    work(1, execution);
  } catch (...) {
    owes_refit_ = owes_room_ = false;
    throw;
  }
}

IVBANDIT_INLINE std::unique_ptr<Learner::Task> Learner::plan_task(
    const std::optional<FitRequest>& request) {
  auto task = std::make_unique<Task>();
  Problem& problem = task->problem;
  std::visit(
      [&](auto& evidence) {
        if (!request) return evidence.pose_room(posterior_, problem, task->steps);
        evidence.pose(posterior_, *request, problem, task->steps);
      },
      evidence_);
  task->steps.then([&problem, &task = *task] {
    if (!problem.model.blocks.empty())
      task.solver.emplace(problem.model, problem.expansion.get(), problem.effort, task.steps);
  });
  return task;
}

IVBANDIT_INLINE void Learner::end(Task& task) {
  Problem& problem = task.problem;
  const ModelFit none;
  if (task.solver) problem.posterior->adopt(problem.model, task.solver->fit());
  if (problem.finish) problem.finish(task.solver ? task.solver->fit() : none);
  if (!problem.posterior) return;
  posterior_ = std::move(*problem.posterior);
  explored_ = std::move(problem.explored);
}

IVBANDIT_INLINE void Learner::fit(Occasion occasion, const Execution& execution) {
  const auto fit_once = [&](bool is_draft) {
    const std::unique_ptr<Task> task = plan_task(FitRequest{occasion, is_draft});
    task->steps.run(execution);
    end(*task);
  };
  if (std::visit([&](const auto& evidence) { return evidence.needs_draft(occasion); }, evidence_))
    fit_once(true);
  fit_once(false);
}

IVBANDIT_INLINE void Learner::work(Index slices, const Execution& execution) {
  std::unique_ptr<Task> task = std::move(in_place_.task);
  Index done = task ? slices_ : 0;
  if (!task) task = plan_task(owes_refit_ ? std::optional(FitRequest()) : std::nullopt);
  while (!task->steps.run(execution, kTuning.slice)) {
    if (++done < slices) continue;
    slices_ = slices;
    in_place_.task = std::move(task);
    return;
  }
  end(*task);
  (owes_refit_ ? owes_refit_ : owes_room_) = false;
  slices_ = 0;
  // After a refit that took no more than a slice, making room can start at once.
  if (is_busy() && done == 0) return work(1, execution);
  if (!is_busy()) release_held();
}

IVBANDIT_INLINE void Learner::learn(const RewardedRound& round, Index arm) {
  std::visit(
      [&](auto& evidence) {
        evidence.add(round, arm, posterior_, plan_.watches ? &watch_ : nullptr);
      },
      evidence_);
  settle(Occasion::kAfterReward, {});
}

IVBANDIT_INLINE void Learner::hold(const RewardedRound& round, Index arm) {
  const Span<double> instrument =
      plan_.inputs.layout.reads_instruments ? round.instrument(arm) : Span<double>();
  for (const Span<double> part : {round.context, round.actions[arm], instrument})
    held_.insert(held_.end(), part.begin(), part.end());
  held_.push_back(round.reward);
  for (const Span<double> part :
       {round.pairs.cells(), round.actions.only(arm).item_keys().values()})
    held_keys_.emplace_back(part.begin(), part.end());
}

IVBANDIT_INLINE void Learner::release_held() {
  const std::vector<double> held = std::exchange(held_, {});
  const std::vector<std::vector<double>> keys = std::exchange(held_keys_, {});
  const Layout& layout = plan_.inputs.layout.layout;
  const Index last = held_columns() - 1;
  for_blocks(length(held), held_columns(), [&](Index first, Index count) {
    const Span<double> row = Span<double>(held).segment(first, count);
    const Index i = first / held_columns();
    const Menu arm =
        Menu(MatrixView(row.segment(layout.context, layout.action))).of_items(keys[2 * i + 1]);
    learn({{row.segment(0, layout.context),
            arm,
            row.segment(layout.inputs(), last - layout.inputs()),
            {},
            0,
            0,
            Pairs(keys[2 * i])},
           0,
           row[last]},
          0);
  });
}

}  // namespace ivbandit::detail
