// How a likelihood over a kernel's features is saved. It has been built from its settings.
#pragma once

#include "ivbandit/evidence/points/point_evidence.hpp"
#include "ivbandit/saving/stored/posterior.hpp"

namespace ivbandit::detail {

template <>
struct Stored<Tallies> {
  static void transfer(Archive& archive, Tallies& tallies) {
    archive("points", tallies.points_)("counts", tallies.counts_)("sums", tallies.sums_);
    archive("summary", tallies.summary_)("summary_slope", tallies.summary_slope_);
    archive.check(length(tallies.counts_) == tallies.size() &&
                  length(tallies.sums_) == tallies.size());
    archive.check_shape(tallies.summary_, tallies.summary_slope_.size(),
                        tallies.summary_slope_.size());
  }

  static Index summarised_coefficients(const Tallies& tallies) { return tallies.summary_.rows(); }
};

template <>
struct Stored<PointRecord> {
  static void transfer(Archive& archive, PointRecord& record) {
    RewardSummary& rewards = record.summary_;
    archive("tallies", record.tallies_).count("rewards", record.rewards_);
    archive("reward_count", rewards.count)("reward_mean", rewards.mean);
    archive("reward_squares", rewards.squares)("newest_weight", record.newest_weight_);
    archive("origin", record.origin_)("offered", record.offered_);
  }
};

template <>
struct Stored<RankOneUpdates> {
  static void transfer(Archive& archive, RankOneUpdates& updates) {
    archive.count("fitted_at", updates.fitted_at_)("drift", updates.drift_)("exact",
                                                                            updates.exact_);
    archive.if_present("chosen_at", updates.chosen_at_)
        .if_present("usual_left_out", updates.usual_left_out_)
        .if_present("uncovered", updates.uncovered_);
    archive.check(updates.chosen_at_ >= 0);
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
  static void transfer(Archive& archive, LikelihoodCertificate& certificate, Posterior& posterior,
                       Index columns) {
    LikelihoodSet::Parts parts =
        archive.loading() ? certificate.known_parts(posterior) : posterior.confidence_set->parts();
    archive("predictive_loss", certificate.predictive_loss_)("growth", certificate.growth_);
    archive.count("fresh", certificate.fresh_)("features", parts.features);
    archive("points", parts.points)("counts", parts.counts)("sums", parts.sums);
    archive("level", parts.level)("centre", parts.centre);
    if (!archive.loading()) return;
    check_learnable(archive, parts.features, columns, false);
    archive.check_shape(parts.points, parts.counts.size(), columns);
    archive.check(parts.sums.size() == parts.counts.size() &&
                  parts.centre.size() == 1 + parts.features->size());
    posterior.confidence_set = std::make_shared<const LikelihoodSet>(std::move(parts));
  }
};

template <>
struct Stored<PointEvidence> {
  // `columns` are those of [context, action], and 0 before the first round or log.
  static void transfer(Archive& archive, PointEvidence& evidence, Posterior& posterior,
                       Index columns) {
    const Tallies& tallies = evidence.record_.tallies();
    archive("record", evidence.record_)("updates", evidence.updates_);
    Stored<KernelChoice>::transfer(archive, evidence.choice_, columns);
    Stored<Variances>::transfer(archive, evidence.variances_);
    if (evidence.certificate_) archive("certificate", *evidence.certificate_);
    archive.check(tallies.points().cols() == columns &&
                  evidence.record_.offered().cols() == columns);
    archive.check(posterior.empty() == (columns == 0) &&
                  (columns > 0 || (evidence.rows() == 0 && tallies.size() == 0)));
    if (posterior.empty()) return;
    if (archive.loading()) {
      Stored<Posterior>::check(archive, posterior, columns, false);
      const Features& features = *posterior.features;
      archive.check(features.groups().size() == 1 &&
                    (!features.map().landmarks() || features.map().exact_parts().empty()));
      archive.check(Stored<Tallies>::summarised_coefficients(tallies) <= posterior.theta.size());
      posterior.constant = evidence.prior().constant;
      evidence.record_.describe(posterior);
    }
    if (auto& certificate = evidence.likelihood_certificate_)
      archive.record("confidence_set", [&] {
        Stored<LikelihoodCertificate>::transfer(archive, *certificate, posterior, columns);
      });
  }
};

}  // namespace ivbandit::detail
