// What a learner and its evidence say to each other. There are three kinds of evidence:
//
//   RowEvidence     a likelihood over tensor features, and logs by a control function
//   PointEvidence   a likelihood over a kernel's features
//   RoundEvidence   IV moments or a control function over a kernel's features
//
// Each keeps recent rows and sums over older ones, and poses them to the solver when it is asked.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ivbandit/evidence/change_watch.hpp"
#include "ivbandit/evidence/settings.hpp"
#include "ivbandit/model/posterior.hpp"
#include "ivbandit/model/solver.hpp"

namespace ivbandit::detail {

// The arm whose features a reward is regressed on.
enum class Regressor : std::uint8_t { kTaken, kChosen };

// Which columns some evidence reads, and in which roles.
struct Inputs {
  InputLayout layout;
  Regressor regressor = Regressor::kTaken;
  bool live = false;  // Whether a round has fixed the layout of the instruments too.
};

// The moments at which a learner may refit.
enum class Occasion : std::uint8_t {
  kBeforeReward,  // It can still be stopped.
  kAfterReward,
  kRoom,    // Old rows are about to become sums.
  kLog,     // A log, or a part of one, has come,
  kShare,   // or the sums of a part have.
  kChange,  // It has been told to forget.
  kEpoch,
};

enum class Due : std::uint8_t { kNot, kSoon, kNow };  // Soon: it may be spread over some rewards.

// A draft only serves to choose the next fit's features.
struct FitRequest {
  Occasion occasion = Occasion::kEpoch;
  bool is_draft = false;
};

// One task as the evidence poses it. It is filled in by the steps that the evidence plans.
struct Problem {
  Model model;  // Without blocks there is nothing to solve.
  std::unique_ptr<Expansion> expansion;
  Effort effort;
  std::optional<Posterior>
      posterior;  // Its features and its response. If it is empty, the last one stays.
  std::optional<Posterior> explored;  // What choices rest on, where that is not the same.
  // It runs when all steps are taken, and the posterior has adopted any fit. The fit may be empty.
  std::function<void(const ModelFit&)> finish;
};

// Each kind derives from this, and hides what it answers differently. It also has:
//
//   void follow(const Inputs&);                    the layout has become known, or has changed
//   bool full() const;                             whether the next row needs room first
//   void add(round, arm, Posterior&, watch);       a live reward; any watch is told of its error
//   void adapt(Adaptation, const Posterior&);      the world has changed, or drifts at a new rate
//   void add_log(log, Posterior&, learner, ...);   it calls on the learner for rows and refits
//   Due due(const Posterior&, Occasion) const;
//   void pose(last posterior, FitRequest, Problem&, Steps&);
//   void pose_room(const Posterior&, Problem&, Steps&);
class Evidence {
 public:
  // Whether a refit on this occasion must be made twice, as features follow the last fit.
  bool needs_draft(Occasion /*occasion*/) const { return false; }
};

// What evidence may ask of its learner while it reads a log.
class LogReader {
 public:
  // Makes room for one more row, if there is none.
  virtual void ensure_room(const Execution& execution) = 0;
  // Refits, if the evidence says that this is due.
  virtual void settle(Occasion occasion, const Execution& execution) = 0;

 protected:
  ~LogReader() = default;
};

}  // namespace ivbandit::detail
