// How learners and their posteriors are saved. Each has been built from its options and started.
#pragma once

#include "ivbandit/learning/learner.hpp"
#include "ivbandit/learning/published_learner.hpp"
#include "ivbandit/saving/stored/evidence.hpp"
#include "ivbandit/saving/stored/links.hpp"

namespace ivbandit::detail {

// The family, the constant and the scale of the errors follow from the options and the evidence.
template <>
struct Stored<Posterior> {
  static void section(Archive& archive, Posterior& posterior, const Roles& roles,
                      const char* name = "posterior") {
    archive.section(name, 1, [&] {
      archive("features", posterior.features)("offset", posterior.offset)("scale", posterior.scale);
      if (posterior.empty()) return;
      archive("mean", posterior.mean)("root", posterior.root);
      archive("prior_variances", posterior.prior_variances)("per_residual", posterior.per_residual);
      archive("nuisance_centre", posterior.nuisance_centre);
      archive("degrees_of_freedom", posterior.degrees_of_freedom)("precision", posterior.precision);
      archive("certified_width", posterior.certified_width);
      archive.check(posterior.mean.size() == posterior.nuisance() + 1 + posterior.features->size());
      if (posterior.nuisance() == 0) return;
      if (archive.loading()) posterior.noise.roles = roles;
      archive("noise", posterior.noise).check(roles.confounded_context);
      const Blocks blocks = RoundFeatures{posterior.features, posterior.noise}.blocks();
      archive.check(posterior.nuisance() == blocks.controls ||
                    posterior.nuisance() == blocks.first_chosen());
    });
  }

  // That a learner can go on from one that is not empty.
  static void check(const Archive& archive, const Posterior& posterior, Index columns,
                    bool standardised) {
    check_learnable(archive, posterior.features, columns, standardised);
    archive.check_shape(posterior.root, posterior.mean.size(), posterior.mean.size());
    archive.check(columns > 0 && posterior.prior_variances.size() == posterior.features->size());
  }
};

template <>
struct Stored<Variances> {
  static void transfer(Archive& archive, Variances& variances) {
    archive("priors", variances.priors)("noises", variances.noises);
  }
};

template <>
struct Stored<NoLearner> {
  static void sections(Archive& /*archive*/, NoLearner& /*learner*/, const Layout& /*layout*/,
                       bool /*playing*/) {}
};

template <>
struct Stored<PublishedLearner> {
  static void sections(Archive& archive, PublishedLearner& learner, const Layout& layout,
                       bool playing) {
    archive.section("evidence", 1, [&] {
      archive.count("epoch", learner.epoch_)("rows", learner.rows_)("sums", learner.sums_);
    });
    const Sample rows = learner.rows_.view();
    archive.check(playing
                      ? rows.X.cols() == layout.inputs() && rows.Z.cols() == 1 + layout.instrument
                      : !learner.sums_ && rows.size() == 0);
    archive.check(rows.sample_weight.empty());
    if (learner.sums_) Stored<FeatureSolver>::check(archive, *learner.sums_, rows);

    Posterior& posterior = learner.posterior_;
    Stored<Posterior>::section(archive, posterior, {});
    if (posterior.empty()) return;
    check_reads(archive, posterior.features->map(), layout.inputs());
    archive.check(layout.action > 0 && !posterior.has_errors());
  }
};

template <>
struct Stored<FeatureChoice> {
  static void transfer(Archive& archive, FeatureChoice& choice, Index columns) {
    archive("default_kernel", choice.default_kernel_).count("tuned_at", choice.tuned_at_);
    check_reads(archive, choice.default_kernel_, columns);
  }
};

template <>
struct Stored<RankOneUpdates> {
  static void transfer(Archive& archive, RankOneUpdates& updates) {
    archive.count("fitted_at", updates.fitted_at_)("drift", updates.drift_)("exact",
                                                                            updates.exact_);
  }
};

template <>
struct Stored<Certificate> {
  static void transfer(Archive& archive, Certificate& certificate) {
    archive("kernel_bound", certificate.bounds_.kernel)("stale", certificate.stale_);
  }
};

template <>
struct Stored<LikelihoodCertificate> {
  // The posterior is whole but for its set, and reads this many columns.
  static void section(Archive& archive, LikelihoodCertificate& certificate, Posterior& posterior,
                      Index columns) {
    LikelihoodSet::Parts parts =
        archive.loading() ? certificate.known_parts(posterior) : posterior.confidence_set->parts();
    archive.section("confidence_set", 1, [&] {
      archive("predictive_loss", certificate.predictive_loss_)("growth", certificate.growth_);
      archive.count("fresh", certificate.fresh_)("features", parts.features);
      archive("points", parts.points)("counts", parts.counts)("sums", parts.sums);
      archive("level", parts.level)("centre", parts.centre);
    });
    if (!archive.loading()) return;
    check_learnable(archive, parts.features, columns, false);
    archive.check_shape(parts.points, parts.counts.size(), columns);
    archive.check(parts.sums.size() == parts.counts.size() &&
                  parts.centre.size() == 1 + parts.features->size());
    posterior.confidence_set = std::make_shared<const LikelihoodSet>(std::move(parts));
  }
};

template <>
struct Stored<Learner> {
  static void sections(Archive& archive, Learner& learner, const Layout& layout, bool /*playing*/) {
    const Index columns = layout.inputs();
    Evidence& evidence = learner.evidence_;
    const bool has_choices =
        archive.loading() ? archive.has_section("choices") : learner.choices_.has_value();
    if (archive.loading() && columns > 0) learner.check_inputs(layout);
    archive.section("evidence", 1, [&] { Stored<Evidence>::transfer(archive, evidence, columns); });
    archive.section("tuning", 1, [&] {
      Stored<FeatureChoice>::transfer(archive, learner.choice_, columns);
      Stored<Variances>::transfer(archive, learner.variances_);
      if (has_choices) archive("offer_variances", learner.offer_variances_);
      archive.if_present("trust", learner.trust_, learner.trust().has_value());
      if (learner.updates_) archive("updates", *learner.updates_);
      if (learner.certificate_) archive("certificate", *learner.certificate_);
    });
    Posterior& posterior = learner.posterior_;
    Stored<Posterior>::section(archive, posterior, learner.roles());
    if (has_choices) {
      Posterior& choices = archive.loading() ? learner.choices_.emplace() : *learner.choices_;
      Stored<Posterior>::section(archive, choices, learner.roles(), "choices");
      archive.check(evidence.rounds && !choices.empty());
      Stored<Posterior>::check(archive, choices, columns, true);
    }
    if (archive.loading()) complete_posterior(archive, learner, columns);
    if (auto& certificate = learner.likelihood_certificate_; certificate && !posterior.empty())
      Stored<LikelihoodCertificate>::section(archive, *certificate, posterior, columns);
  }

  // Checks a posterior that has been loaded, and gives it what the file leaves out.
  static void complete_posterior(const Archive& archive, Learner& learner, Index columns) {
    const Evidence& evidence = learner.evidence_;
    Posterior& posterior = learner.posterior_;
    archive.check(!evidence.likelihood || posterior.empty() == (columns == 0));
    if (posterior.empty()) return;

    const Features& features = *posterior.features;
    Stored<Posterior>::check(archive, posterior, columns, !evidence.likelihood);
    posterior.constant = learner.prior_.constant;
    if (!evidence.likelihood) return;
    archive.check(features.groups().size() == 1 &&
                  (!features.map().landmarks() || features.map().exact_parts().empty()));
    archive.check(Stored<Tallies>::summarised_coefficients(evidence.likelihood->tallies()) <=
                  posterior.mean.size());
    evidence.likelihood->describe(posterior);
  }
};

}  // namespace ivbandit::detail
