// A confounded log, as a source of information about f beside the live rounds.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/regression/iv/moment_fit.hpp"

namespace ivbandit::detail {

class LogSums {
 public:
  LogSums() = default;

  // The sample's Z holds the log's instruments and its exogenous context.
  LogSums(IVSettings settings, const Sample& shape, Index rank)
      : settings_(std::move(settings)), rank_(rank), kept_(shape.X.cols(), shape.Z.cols()) {}

  // While every row is kept, the features are chosen anew from all of them, unless `primal` fixes
  // them. After that, rows stream into the sums.
  void add(const Sample& sample, const Basis* primal, const Execution& execution) {
    kept_.view().require_same_columns(sample);
    if (kept_.complete()) {
      SampleStore store(sample.X.cols(), sample.Z.cols());
      const Sample all = joined(kept_.view(), sample, store);
      design_ = choose_design(settings_, all, rank_, execution, primal);
      sums_ = design_.empty_sums();
      sums_.add(all, execution);
    } else {
      sums_.add(sample, execution);
    }
    kept_.add(sample);
    information_.reset();
  }

  // Makes the sums anew, from the kept rows, over other features of f.
  void rebase(const Basis& primal, const Execution& execution) {
    design_.primal = primal;
    sums_ = design_.empty_sums();
    sums_.add(kept_.view(), execution);
    information_.reset();
  }

  const Information& information(const Execution& execution) {
    if (!information_) {
      information_ = MomentFit(sums_, kept_.view(), settings_, design_, execution).information();
    }
    return *information_;
  }

  const Design& design() const { return design_; }
  const KeptRows& kept() const { return kept_; }

  void serialize(Archive& archive) {
    archive(settings_, kept_, design_, sums_, information_);
    archive.counts(rank_);
    design_.check(archive, sums_, kept_.view());
    archive.check(kept_.view().size() > 0 && rank_ <= kTunedRank && !settings_.lambda_primal);
    if (archive.loading() && settings_.kernel) settings_.kernel->check(kept_.view().X.cols());
    if (archive.loading() && settings_.dual_kernel)
      settings_.dual_kernel->check(kept_.view().Z.cols());
    if (information_) archive.check(information_->mean.size() == design_.primal.size() + 1);
  }

 private:
  IVSettings settings_;
  Index rank_ = 0;
  KeptRows kept_;
  Design design_;
  FeatureSolver sums_;
  std::optional<Information> information_;
};

}  // namespace ivbandit::detail
