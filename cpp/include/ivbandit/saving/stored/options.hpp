// How the policies' options are saved. Each has the name of its keyword.
#pragma once

#include "ivbandit/policies/baselines.hpp"
#include "ivbandit/policies/divels.hpp"
#include "ivbandit/policies/gkb_ucb.hpp"
#include "ivbandit/policies/iv_bandit.hpp"
#include "ivbandit/policies/kernel_igw.hpp"
#include "ivbandit/policies/kernel_ridge.hpp"
#include "ivbandit/saving/stored/features.hpp"

namespace ivbandit::detail {

template <>
struct Stored<Schedule> {
  static void transfer(Archive& archive, Schedule& schedule) {
    archive("ends", schedule.ends_)("factor", schedule.factor_).count("longest", schedule.longest_);
    // Each throws for what it would not have made.
    Schedule::at(schedule.ends_);
    Schedule::growth(schedule.factor_, schedule.longest_);
  }
};

template <>
struct Stored<PolicyOptions> {
  static void transfer(Archive& archive, PolicyOptions& options) {
    archive("seed", options.seed)("max_pending", options.max_pending);
    archive("expire_after", options.expire_after)("default_reward", options.default_reward);
    archive("labels", options.labels)("min_probability", options.min_probability);
  }
};

template <>
struct Stored<UCB1Options> {
  static void transfer(Archive& archive, UCB1Options& options) {
    Stored<PolicyOptions>::transfer(archive, options);
    archive("scale", options.scale);
  }
};

template <>
struct Stored<EpsilonGreedyOptions> {
  static void transfer(Archive& archive, EpsilonGreedyOptions& options) {
    Stored<PolicyOptions>::transfer(archive, options);
    archive("epsilon", options.epsilon);
  }
};

template <>
struct Stored<OFULIVOptions> {
  static void transfer(Archive& archive, OFULIVOptions& options) {
    Stored<PolicyOptions>::transfer(archive, options);
    archive("noise", options.noise)("ridge", options.ridge)("delta", options.delta);
  }
};

// Those that every policy with a posterior has.
template <typename Options>
void transfer_learning_options(Archive& archive, Options& options) {
  Stored<PolicyOptions>::transfer(archive, options);
  archive("kernel", options.kernel)("rank", options.rank)("half_life", options.half_life);
}

template <>
struct Stored<DIVELSOptions> {
  static void transfer(Archive& archive, DIVELSOptions& options) {
    Stored<PolicyOptions>::transfer(archive, options);
    archive("kernel", options.kernel)("dual_kernel", options.dual_kernel)("eta", options.eta);
    archive("eta1", options.eta1)("eta2", options.eta2)("delta", options.delta);
    archive("schedule", options.schedule)("smoothness", options.smoothness);
  }
};

template <>
struct Stored<IVBanditOptions> {
  static void transfer(Archive& archive, IVBanditOptions& options) {
    transfer_learning_options(archive, options);
    archive("dual_kernel", options.dual_kernel)("exogenous", options.exogenous);
    archive.if_present("notices_change", options.notices_change);
    archive.choice("confounding", options.confounding, {"context", "arm"});
    archive.choice("target", options.target, {"reward", "structural"});
    archive.choice("family", options.family, family_names());
  }
};

template <>
struct Stored<KernelIGWOptions> {
  static void transfer(Archive& archive, KernelIGWOptions& options) {
    transfer_learning_options(archive, options);
  }
};

template <>
struct Stored<KernelUCBOptions> {
  static void transfer(Archive& archive, KernelUCBOptions& options) {
    transfer_learning_options(archive, options);
    archive("width", options.width)("ridge", options.ridge);
  }
};

template <>
struct Stored<KernelTSOptions> : Stored<KernelUCBOptions> {};

template <>
struct Stored<GKBUCBOptions> {
  static void transfer(Archive& archive, GKBUCBOptions& options) {
    transfer_learning_options(archive, options);
    archive.choice("family", options.family, family_names())("dispersion", options.dispersion);
    archive("width", options.width)("ridge", options.ridge)("intercept", options.intercept);
    archive("offset", options.offset)("certified", options.certified);
    archive.if_present("notices_change", options.notices_change);
    archive("norm_bound", options.norm_bound)("delta", options.delta);
    std::optional<Certification> set;  // The published one has no field.
    if (options.certification != Certification::kPublished) set = options.certification;
    archive.choice("certification", set, {"published", "likelihood"});
    options.certification = set.value_or(Certification::kPublished);
  }
};

}  // namespace ivbandit::detail
