// From a learner's beliefs to what a caller sees: checked input, probabilities and predictions.
#pragma once

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "ivbandit/base/per_thread.hpp"
#include "ivbandit/data/offer.hpp"
#include "ivbandit/data/vocabulary.hpp"
#include "ivbandit/explore/explorer.hpp"
#include "ivbandit/explore/record_forecast.hpp"
#include "ivbandit/explore/slate_plan.hpp"
#include "ivbandit/learning/count_learner.hpp"
#include "ivbandit/learning/guarded_learners.hpp"
#include "ivbandit/learning/published_learner.hpp"
#include "ivbandit/learning/two_stage_learner.hpp"
#include "ivbandit/model/scoring/scorer.hpp"
#include "ivbandit/policies/decisions.hpp"
#include "ivbandit/policies/draw.hpp"
#include "ivbandit/policies/exposure.hpp"

namespace ivbandit::detail {

using AnyLearner =
    std::variant<NoLearner, PublishedLearner, GuardedLearners, CountLearner, TwoStageLearner>;

Beliefs beliefs_of(const AnyLearner& learner);
bool reads_offers(const AnyLearner& learner);

// The explorer for each kind of features.
struct Explorers {
  Explorer of_kernel;
  Explorer of_arms = {},
           of_doses = {};  // These take over wherever choices rest on tensor features.
  // Whether `of_kernel` reads the arms' records in place of a posterior. Optimism and Thompson can.
  bool read_records = false;

  static Explorers by_records(const Explorer& explorer) { return {explorer, {}, {}, true}; }

  const Explorer& operator()(const Posterior& posterior) const {
    if (!posterior.tensor) return of_kernel;
    return posterior.inputs.dose() ? of_doses : of_arms;
  }
};

// Working memory for scoring.
struct Scorers {
  Scorer scorer;
  std::vector<OfferedArm> offered;
  std::vector<double> worths;
  Offer offer;
  RecordForecast of_records;
  // Thompson sampling plays the winner of its first draw. Chooser::assign then appends that draw's
  // shares to the lots, from which the arms are drawn in place of the probabilities.
  std::vector<double> lots;
  bool lots_suffice = false;  // If so, they are given as the probabilities, which is far less work.

  // What round i's arm is drawn from.
  Span<double> lots_or(Span<double> probabilities, Index i) const {
    if (lots.empty()) return probabilities;
    return {&lots[i * probabilities.size()], probabilities.size()};
  }
};

// The workspace of const calls, which any number of threads may make at once.
class Workspace {
 public:
  // It is taken for the length of a call, because a checkpoint may run code that calls again.
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace(Workspace&&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  Workspace& operator=(Workspace&&) = delete;
  ~Workspace() { kept() = std::move(scorers_); }

  Scorers& scorers() { return *scorers_; }

 private:
  static std::unique_ptr<Scorers>& kept() { return per_thread<std::unique_ptr<Scorers>>(); }

  std::unique_ptr<Scorers> scorers_;
};

// Where a round stands among a policy's decisions.
struct Turn {
  Index id = 0;
  Index waiting = 0;  // The earlier ones whose rewards have not been learnt.

  Turn after(Index rounds) const { return {id + rounds, waiting + rounds}; }
};

// The part of a policy that its snapshots share.
struct Chooser {
  Explorers explorers;
  Needs needs;
  double min_probability = 0;
  std::optional<Layout> layout = {};  // Fixed by the first round or log.
  bool playing = false;               // Whether a round has fixed that of the instruments too.
  RewardSigns seen = {};
  Vocabulary vocabulary = {};
  Exposure exposure = {};

  Index action_columns() const { return layout ? layout->action : 0; }

  // The rounds as plain arms, which last as long as `offer` is left alone. `learner` may be null if
  // it neither reads offers nor has a layout to check.
  const Rounds& checked(const Rounds& shown, const AnyLearner* learner, Offer& offer) const;

  // For checked rounds, the first of which has this turn.  out: (n, K), row-major.
  void assign(const Beliefs& beliefs, const Rounds& rounds, Turn turn, double* out,
              Scorers& scorers, const Execution& execution) const;

  // The same, showing each round to the learner first for as long as it asks for that.
  void assign(AnyLearner& learner, const Rounds& rounds, Turn turn, double* out, Scorers& scorers,
              const Execution& execution) const;

  // Checks the rounds and changes nothing. `learner` is as for check.
  void preview(const Beliefs& beliefs, const AnyLearner* learner, const Rounds& shown, Turn turn,
               std::vector<double>& out, const Execution& execution) const {
    Workspace workspace;
    preview(beliefs, learner, shown, turn, out, workspace.scorers(), execution);
  }

  // Decides one round by a random stream that only this seed has.
  Proposal propose(const Beliefs& beliefs, const AnyLearner* learner, const Rounds& shown,
                   Index waiting, std::uint64_t seed) const;

  // For one round, which it checks. It changes nothing.
  SlatePlan plan_slate(const Beliefs& beliefs, const AnyLearner* learner, const Rounds& shown,
                       Index places, Turn turn) const;
  // A proposal for each place.
  static std::vector<Proposal> draw_slate(const SlatePlan& plan, Index arms, Random& random);
  std::vector<Proposal> propose_slate(const Beliefs& beliefs, const AnyLearner* learner,
                                      const Rounds& shown, Index places, Index waiting,
                                      std::uint64_t seed) const;

  // As Vocabulary's, but it refuses records where plain arrays have fixed the columns.
  Encoded encode(Span<Fields> contexts, Span<Item> items) const;

  // On the scale of the link. The errors stay empty unless they are asked for.
  Predictions scores(const Beliefs& beliefs, const Rounds& rounds, bool with_errors,
                     const Execution& execution) const;

  // Mean rewards, and their standard errors by the delta method.
  Predictions predict(const Beliefs& beliefs, const Rounds& rounds, bool with_errors,
                      const Execution& execution) const;

 private:
  // Returns the rounds as they were checked.
  const Rounds& preview(const Beliefs& beliefs, const AnyLearner* learner, const Rounds& shown,
                        Turn turn, std::vector<double>& out, Scorers& scorers,
                        const Execution& execution) const;

  // As the first `assign`, but it keeps the lots of earlier rounds.
  void assign_more(const Beliefs& beliefs, const Rounds& rounds, Turn turn, double* out,
                   Scorers& scorers, const Execution& execution) const;
  // The explorer's probabilities, before any uniform play is mixed in. `lots` may be null.
  void explore(const Beliefs& beliefs, const Rounds& rounds, Turn turn, double* out, double* lots,
               Scorers& scorers, const Execution& execution) const;
  void explore(const Beliefs& beliefs, Scorer& forecast, Index waiting, double* out,
               Scorers& scorers) const;

  // Where the lots of these rounds go, or null if their arms are drawn from the probabilities.
  double* lots_for(const Rounds& rounds, double* out, Scorers& scorers) const;

  static void mix_uniform(const Cells& cells, double share, double* probabilities) {
    const double density = share / (cells.high - cells.low);
    for (Index k = 0; k < cells.count; ++k)
      probabilities[k] = (1 - share) * probabilities[k] + density * cells.width(k);
  }

  static void show_records(const ArmRecords* records, Forecast& forecast,
                           std::vector<OfferedArm>& offered);
  static void share_equally(const Rounds& rounds, double* out);

  // Mixes in just enough uniform play.
  void raise_to_floor(const Rounds& rounds, Index i, double* probabilities) const;
};

}  // namespace ivbandit::detail
