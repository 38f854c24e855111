// How a posterior is saved, and what its evidence has learnt of variances and of a kernel.
#pragma once

#include "ivbandit/evidence/kernel_choice.hpp"
#include "ivbandit/evidence/rounds/round_rows.hpp"
#include "ivbandit/saving/stored/adaptive_features.hpp"
#include "ivbandit/saving/stored/links.hpp"
#include "ivbandit/saving/stored/models.hpp"

namespace ivbandit::detail {

template <>
struct Stored<RewardSummary> {
  static void transfer(Archive& archive, RewardSummary& rewards) {
    archive("count", rewards.count)("mean", rewards.mean)("squares", rewards.squares);
    archive.check(rewards.count >= 0 && rewards.count <= static_cast<double>(limits::kRounds));
  }
};

template <>
struct Stored<RewardRange> {
  static void transfer(Archive& archive, RewardRange& range) {
    archive("low", range.low)("high", range.high);
  }
};

template <>
struct Stored<LevelEffects> {
  static void transfer(Archive& archive, LevelEffects& effects) {
    std::vector<Index> levels;
    std::vector<double> means, variances;
    for (const auto& [level, effect] : effects.known) {
      levels.push_back(level);
      means.push_back(effect.mean);
      variances.push_back(effect.variance);
    }
    archive("levels", levels)("means", means)("variances", variances);
    archive.check(means.size() == levels.size() && variances.size() == levels.size());
    for (std::size_t k = 0; k < levels.size() && archive.loading(); ++k)
      effects.known[levels[k]] = {means[k], variances[k]};
  }
};

template <>
struct Stored<OwnPart> {
  static void transfer(Archive& archive, OwnPart& part) {
    Matrix root = part.root.dense();
    archive("mean", part.mean)("root", root)("levels", part.levels)("noise", part.noise);
    archive("squares", part.squares)("residual_rows", part.residual_rows)
        .if_present("action", part.action)
        .if_present("is_new", part.is_new);
    archive.check_shape(root, part.mean.size(), part.mean.size());
    if (archive.loading()) part.root = PackedRoot<float>(root);
  }
};

template <>
struct Stored<AdaptiveFeatures::LeftOut> {
  static void transfer(Archive& archive, AdaptiveFeatures::LeftOut& left_out) {
    archive("kernel", left_out.kernel)("linear", left_out.linear);
  }
};

// Its roles must be set.
template <>
struct Stored<NoiseFeatures> {
  static void transfer(Archive& archive, NoiseFeatures& noise) {
    const Roles& roles = noise.roles;
    archive("controls", noise.controls)("duals", noise.duals);
    archive.check((noise.controls != nullptr) == roles.confounded_context &&
                  (noise.duals != nullptr) == (roles.confounded_context || roles.confounded_arms));
    if (noise.controls) check_learnable(archive, noise.controls, roles.control_columns(), true);
    if (noise.duals) check_learnable(archive, noise.duals, roles.dual_columns(), true);
  }
};

// Its inputs are set already. The constant and the scale of the errors follow from the options and
// the evidence.
template <>
struct Stored<Posterior> {
  static void transfer(Archive& archive, Posterior& posterior, const Roles& roles = {}) {
    std::optional<TensorFeatures> tensor;
    if (posterior.tensor) tensor = *posterior.tensor;
    archive("features", posterior.features)("tensor", tensor)
        .check(!(posterior.features && tensor));
    archive("response", posterior.response())("trust", posterior.trust);
    if (archive.loading() && tensor)
      posterior.tensor = std::make_shared<const TensorFeatures>(std::move(*tensor));
    if (posterior.empty()) return;
    archive("theta", posterior.theta)("degrees_of_freedom", posterior.degrees_of_freedom);
    if (posterior.tensor) return over_tensor(archive, posterior);
    archive("root", posterior.root)("prior_variances", posterior.prior_variances);
    archive("per_residual", posterior.per_residual)("nuisance_centre", posterior.nuisance_centre);
    archive("precision", posterior.precision)("certified_width", posterior.certified_width);
    archive.check(posterior.theta.size() == posterior.nuisance() + 1 + posterior.features->size());
    if (posterior.nuisance() == 0) return;
    if (archive.loading()) posterior.nuisance_features.roles = roles;
    archive("nuisance_features", posterior.nuisance_features).check(roles.confounded_context);
    const RowParts parts = RoundFeatures{posterior.features, posterior.nuisance_features}.parts();
    archive.check(posterior.nuisance() == parts.controls ||
                  posterior.nuisance() == parts.first_chosen());
  }

  // That a learner over a kernel can go on from it.
  static void check(const Archive& archive, const Posterior& posterior, Index columns,
                    bool standardised) {
    archive.check(!posterior.tensor);
    if (posterior.empty()) return;
    check_learnable(archive, posterior.features, columns, standardised);
    archive.check_shape(posterior.root, posterior.theta.size(), posterior.theta.size());
    archive.check(columns > 0 && posterior.prior_variances.size() == posterior.features->size());
  }

  static void over_tensor(Archive& archive, Posterior& posterior) {
    KeyedEffects& keyed = posterior.keyed;
    archive("covariance", posterior.covariance)("given", keyed.given)("levels", keyed.levels);
    archive.count("most_own_parts", keyed.most_own_parts)("own_parts", keyed.own_parts);
    archive("own_variances", keyed.own_variances)("own_level_variance", keyed.own_level_variance);
    archive.if_present("level_variance", keyed.level_variance)
        .if_present("crossed_variance", keyed.crossed_variance)
        .if_present("rewards_an_item", keyed.rewards_an_item);
    archive("per_context_left_out", posterior.per_context_left_out);
    archive("per_action_left_out", posterior.per_action_left_out);
    archive("noise", posterior.noise)("rewards", posterior.rewards)("range", posterior.range);
    archive("two_valued", posterior.two_valued).if_present("remembered", posterior.remembered);
    if (!archive.loading()) return;
    const TensorFeatures& features = *posterior.tensor;
    const Index P = features.pairs();

    Stored<AdaptiveFeatures>::check_reads(archive, features.context,
                                          posterior.inputs.round_columns());
    Stored<AdaptiveFeatures>::check_reads(archive, features.action, posterior.inputs.arm_columns());
    archive.check_shape(posterior.covariance, P, P);
    archive.check(keyed.given.size() == P && posterior.theta.size() == P &&

                  keyed.own_variances.size() == features.size());
    for (const auto& [key, part] : keyed.own_parts)
      archive.check(part.mean.size() == features.size() &&
                    (part.action.size() == 0 || part.action.size() == features.action.size()));
  }
};

template <>
struct Stored<Variances> {
  static void transfer(Archive& archive, Variances& variances) {
    archive("priors", variances.priors)("noises", variances.noises);
  }
};

template <>
struct Stored<KernelChoice> {
  static void transfer(Archive& archive, KernelChoice& choice, Index columns) {
    archive("default_kernel", choice.default_kernel_).count("tuned_at", choice.tuned_at_);
    check_reads(archive, choice.default_kernel_, columns);
  }
};

}  // namespace ivbandit::detail
