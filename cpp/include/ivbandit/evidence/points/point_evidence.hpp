// Rewards from an exponential family, over a kernel's features that grow. Every reward updates the
// posterior. It trusts its rows, whether live or from a log.
#pragma once

#include "ivbandit/evidence/evidence.hpp"
#include "ivbandit/evidence/points/certificate.hpp"
#include "ivbandit/evidence/points/likelihood_certificate.hpp"
#include "ivbandit/evidence/points/point_record.hpp"
#include "ivbandit/evidence/points/rank_one_updates.hpp"

namespace ivbandit::detail {

class PointEvidence final : public Evidence, public KernelPoints {
 public:
  explicit PointEvidence(const LearnerSettings& settings);

  void follow(const Inputs& /*inputs*/) {}
  bool full() const { return record_.tallies().full(); }
  void add(const RewardedRound& round, Index arm, Posterior& posterior, ChangeWatch* watch);
  void adapt(const Adaptation& adaptation, const Posterior& posterior);
  void add_log(const Log& log, Posterior& posterior, LogReader& learner,
               const Execution& execution);
  Due due(const Posterior& posterior, Occasion occasion) const;
  bool needs_draft(Occasion occasion) const { return occasion == Occasion::kRoom && has_unfitted_; }
  void pose(const Posterior& last, const FitRequest& request, Problem& problem, Steps& steps);
  void pose_room(const Posterior& posterior, Problem& problem, Steps& steps);

  // Throws if a certificate no longer holds.
  void check_ready() const;

  // Whether the posterior depends on the arms of the next round. If so, `offer` is shown them.
  bool reads_offers(const Posterior& posterior) const { return certificate_ || posterior.empty(); }
  void offer(const Rounds& round, Posterior& posterior);

  Index rows() const override { return record_.rewards(); }
  bool complete() const override { return record_.tallies().complete(); }
  Matrix offered(Index /*count*/) const override { return record_.offered(); }
  Matrix played(Index count) const override {
    return spread_sample(record_.tallies().points(), count);
  }
  std::optional<TuningProblem> tuning_problem(const Posterior& posterior) const override {
    return record_.tuning_problem(posterior);
  }

 private:
  friend struct Stored<PointEvidence>;

  const Prior& prior() const { return record_.settings().prior; }

  // Whether the landmarks have run out, and the points now played lie where there are none.
  bool is_outgrown() const {
    return !record_.settings().certificate &&
           updates_.is_outgrown(rows(), record_.tallies().size());
  }
  // The share of the kernel that these features leave out, at the points played.
  double mean_residual(const Features& features) const;
  // Starts from the prior. X: points like those to come.
  void begin(const Matrix& X, Index context_columns, Posterior& posterior);

  // Learns a reward that the record has just been given. It returns the score there and its
  // variance, as they were before.
  std::pair<double, double> observe(Span<double> x, double reward, Posterior& posterior);

  PointRecord record_;
  KernelChoice choice_;
  Variances variances_;
  RankOneUpdates updates_;
  std::optional<Certificate> certificate_;
  std::optional<LikelihoodCertificate> likelihood_certificate_;
  bool has_unfitted_ = false;  // Rows of a log, while that is being read.
  Tape point_;                 // Working memory.
};

}  // namespace ivbandit::detail
