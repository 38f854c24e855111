// From a posterior to what a caller sees: checked input, probabilities and predictions.
#pragma once

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "ivbandit/explore/explorer.hpp"
#include "ivbandit/policies/decisions.hpp"
#include "ivbandit/regression/learning/learner.hpp"
#include "ivbandit/regression/learning/published_learner.hpp"
#include "ivbandit/regression/scoring/scorer.hpp"

namespace ivbandit::detail {

using AnyLearner = std::variant<NoLearner, PublishedLearner, Learner>;

inline const Posterior& posterior_of(const AnyLearner& learner) {
  return std::visit([](const NoLearner& each) -> const Posterior& { return each.posterior(); },
                    learner);
}
inline bool reads_offers(const AnyLearner& learner) {
  return std::visit([](const auto& each) { return each.reads_offers(); }, learner);
}

// The workspace of const calls, which any number of threads may make at once.
class Workspace {
 public:
  // It is taken for the length of a call, because a checkpoint may run code that calls again.
  Workspace() : scorer_(kept() ? std::move(kept()) : std::make_unique<Scorer>()) {}
  Workspace(const Workspace&) = delete;
  Workspace(Workspace&&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  Workspace& operator=(Workspace&&) = delete;
  ~Workspace() { kept() = std::move(scorer_); }

  Scorer& scorer() { return *scorer_; }

 private:
  static std::unique_ptr<Scorer>& kept() {
    thread_local std::unique_ptr<Scorer> scorer;
    return scorer;
  }

  std::unique_ptr<Scorer> scorer_;
};

// The part of a policy that its snapshots share.
struct Chooser {
  Explorer explorer;
  std::optional<Explorer> explorer_by_arm;  // As in Recipe.
  Needs needs;
  double min_probability = 0;
  std::optional<Layout> layout = {};  // Fixed by the first round or log.
  bool playing = false;               // Whether a round has fixed that of the instruments too.

  Index action_columns() const { return layout ? layout->action : 0; }

  // `learner` may be null if it neither reads offers nor has a layout to check.
  void check(const Rounds& rounds, const AnyLearner* learner) const {
    check_rounds(rounds, needs.largest);
    require(min_probability * static_cast<double>(rounds.arms) <= 1, "min_probability is ",
            min_probability, ", which is more than ", rounds.arms, " arms can each have");
    const Layout given = Layout::of(rounds);
    if (layout) layout->require_inputs(given);
    if (playing) layout->require_instruments(given, rounds.arms);
    if (learner == nullptr) return;
    std::visit(
        [&](const auto& each) {
          each.check_ready();
          if (!playing) each.check_layout(given, rounds.arms);
        },
        *learner);
  }

  // For checked rounds, the first of which has this id.  out: (n, K), row-major.
  void assign(const Posterior& posterior, const Rounds& rounds, Index first_id, double* out,
              Scorer& scorer, const Execution& execution) const {
    const Index K = rounds.arms;
    if (posterior.empty()) {
      share_equally(rounds, out);
    } else {
      const bool by_arm = explorer_by_arm && rounds.instruments.cols() > 0;
      scorer.each_forecast(
          posterior, rounds, first_id, execution, [&](Forecast& forecast, Index first) {
            std::visit([&](const auto& explore) { explore(forecast, out + first * K); },
                       by_arm ? *explorer_by_arm : explorer);
          });
    }
    for (Index i = 0; i < rounds.size && min_probability > 0; ++i)
      raise_to_floor(rounds, i, out + i * K);
  }

  // The same, showing each round to the learner first for as long as it asks for that.
  void assign(AnyLearner& learner, const Rounds& rounds, Index first_id, double* out,
              Scorer& scorer, const Execution& execution) const {
    Index done = 0;
    for (; done < rounds.size && reads_offers(learner); ++done) {
      const Rounds round = rounds.segment(done, 1);
      std::visit([&](auto& each) { each.offer(round); }, learner);
      assign(posterior_of(learner), round, first_id + done, out + done * rounds.arms, scorer,
             execution);
    }
    assign(posterior_of(learner), done == 0 ? rounds : rounds.segment(done, rounds.size - done),
           first_id + done, out + done * rounds.arms, scorer, execution);
  }

  // Checks the rounds and changes nothing. `learner` is as for check.
  void preview(const Posterior& posterior, const AnyLearner* learner, const Rounds& rounds,
               Index first_id, std::vector<double>& out, const Execution& execution) const {
    check(rounds, learner);
    out.resize(rounds.size * rounds.arms);
    Workspace workspace;
    if (learner == nullptr || !reads_offers(*learner))
      return assign(posterior, rounds, first_id, out.data(), workspace.scorer(), execution);
    AnyLearner copy = *learner;
    assign(copy, rounds, first_id, out.data(), workspace.scorer(), execution);
  }

  // On the scale of the link. The errors stay empty unless they are asked for.
  Predictions scores(const Posterior& posterior, const Rounds& rounds, bool with_errors,
                     const Execution& execution) const {
    check_rounds(rounds, needs.largest);
    if (layout) layout->require_inputs(Layout::of(rounds));
    Predictions result{RowMatrix(rounds.size, rounds.arms),
                       RowMatrix(with_errors ? rounds.size : 0, rounds.arms)};
    Workspace().scorer().write_scores(posterior, rounds, result.mean.data(),
                                      with_errors ? result.std.data() : nullptr, execution);
    return result;
  }

  // Mean rewards, and their standard errors by the delta method.
  Predictions predict(const Posterior& posterior, const Rounds& rounds, bool with_errors,
                      const Execution& execution) const {
    Predictions result = scores(posterior, rounds, with_errors, execution);
    posterior.family.with_rules([&](auto rules) {
      for (Index k = 0; k < result.mean.size(); ++k) {
        double& score = result.mean.data()[k];
        if (with_errors) result.std.data()[k] *= rules.slope(score);
        score = rules.mean(score);
      }
    });
    return result;
  }

 private:
  static void share_equally(const Rounds& rounds, double* out) {
    for (Index i = 0; i < rounds.size; ++i) {
      const double share = 1 / static_cast<double>(rounds.arms_available(i));
      for (Index a = 0; a < rounds.arms; ++a) *out++ = rounds.is_available(i, a) ? share : 0;
    }
  }

  // Mixes in just enough uniform play.
  void raise_to_floor(const Rounds& rounds, Index i, double* probabilities) const {
    const double rest =
        std::max(1 - min_probability * static_cast<double>(rounds.arms_available(i)), 0.0);
    for (Index a = 0; a < rounds.arms; ++a) {
      if (rounds.is_available(i, a)) probabilities[a] = min_probability + rest * probabilities[a];
    }
  }
};

}  // namespace ivbandit::detail
