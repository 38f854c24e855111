// What the policies on an online model share: everything but the rule that picks an arm.
#pragma once

#include <utility>
#include <vector>

#include "ivbandit/explore/index.hpp"
#include "ivbandit/policies/glm/online_glm.hpp"
#include "ivbandit/policies/policy.hpp"

namespace ivbandit::detail {

// They learn from each reward at once, and ignore instruments. Epochs only retune a default kernel.
class GLMPolicy : public Policy {
 public:
  bool learns_every_round() const final { return true; }

  // The mean reward at each arm's score less and plus `width` standard errors: (K) each.
  std::pair<Vector, Vector> interval(MatrixView context, MatrixView actions, double width = 2) {
    require_non_negative(width, "width");
    std::pair<Vector, Vector> bounds(predict(context, actions), Vector(actions.rows()));
    require(model_.started(), "there is no interval before the first round");
    OnlineGLM model = model_;  // Looking must not change how later updates round.
    model.watch(inputs_of(Rounds::one(context, actions)));
    for (Index a = 0; a < actions.rows(); ++a) {
      bounds.first[a] = family().mean(bound(model, a, -width));
      bounds.second[a] = family().mean(bound(model, a, width));
    }
    return bounds;
  }

 protected:
  GLMPolicy(const PolicyOptions& options, const OnlineSettings& settings)
      : Policy(options, Schedule::doubling(), Clock::kRewards,
               {largest_input(settings.kernel), kLargestValue, kLargestValue}),
        model_(settings) {
    require_between<Index>(settings.rank, 1, limits::kFeatures / 2, "rank");
    if (options.default_reward) settings.family.require_support(*options.default_reward);
    require_positive(settings.ridge.value_or(1), "ridge");
    require_between(settings.intercept, 0.0, 1e4, "intercept");
    require_finite(Span<double>(&settings.offset, 1), "offset");
  }

  const OnlineGLM& model() const { return model_; }
  const Family& family() const { return model_.settings().family; }

  // For the one round whose arms the model now watches.  out: (K).
  virtual void pick(const Rounds& round, double* out) = 0;

  // Plays the highest  value x mean(score + width sigma).  Without values the score alone ranks, as
  // a mean that has saturated would tie the arms.
  void pick_optimistic(const Rounds& round, double width, double* out) const {
    Eigen::Map<Vector> indices(out, round.arms);
    indices = model_.belief().scores() +
              (width * model_.unit()) * model_.belief().variances().cwiseMax(0).cwiseSqrt();
    for (Index a = 0; a < round.arms && !round.value.empty(); ++a) {
      out[a] = family().mean(bound(model_, a, std::copysign(width, round.value_of(0, a))));
    }
    round.apply_values(0, out);
    play_highest(out, round.arms);
  }

  void serialize_state(Archive& archive, const Layout& layout) override {
    if (archive.loading() && layout.action > 0) check_layout(layout, 1);
    model_.serialize(archive, layout.inputs());
  }

  void check_layout(const Layout& layout, Index /*arms*/) const final {
    if (model_.settings().kernel) model_.settings().kernel->check(layout.inputs());
  }

  void check_feedback(const PlayedRound& /*round*/, Index /*taken*/, double reward) const final {
    family().require_support(reward);
  }

  void assign_probabilities(const Rounds& rounds, double* out) final {
    for (Index i = 0; i < rounds.size; ++i) {
      const Rounds round = rounds.segment(i, 1);
      const auto X = inputs_of(round);
      if (!model_.started()) model_.start(X, rounds.contexts.cols());
      model_.watch(X);
      pick(round, out + i * rounds.arms);
    }
  }

  void learn(const PlayedRound& round, Index taken, double reward,
             const Execution& /*execution*/) final {
    point_.assign(round.context.begin(), round.context.end());
    point_.insert(point_.end(), round.actions.row(taken).begin(), round.actions.row(taken).end());
    model_.add(point_, taken, reward);
  }

  void learn_log(const Log& log, const Execution& execution) final {
    check_layout(Layout::of(log), 1);
    for (const double reward : log.rewards) family().require_support(reward);
    const RowMatrix X = log.inputs();
    OnlineGLM model = model_;
    if (!model.started()) model.start(spread_sample(X, kScaleRows), log.contexts.cols());
    for (Index i = 0; i < X.rows(); ++i) {
      execution.checkpoint();
      if (i == kTuningRows) {  // Tuning stops once rows are folded, so it cannot wait for the end.
        model.refit(execution);
        model.retune(execution);
      }
      model.add_quietly(MatrixView(X).row(i), log.rewards[i]);
    }
    model.refit(execution);
    model_ = std::move(model);
  }

  void refit(const Execution& execution) final { model_.retune(execution); }

  void estimate(const MatrixIn& X, VectorOut out) final {
    out.setConstant(model_.offset());
    if (model_.started()) add_columns(model_.dictionary()(X), model_.belief().theta(), out);
    for (double& value : out) value = family().mean(value);
  }

 private:
  static double bound(const OnlineGLM& model, Index arm, double width) {
    return model.offset() + model.belief().scores()[arm] +
           width * model.unit() * std::sqrt(std::max(model.belief().variances()[arm], 0.0));
  }

  OnlineGLM model_;
  std::vector<double> point_;
};

}  // namespace ivbandit::detail
