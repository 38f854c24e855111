// When evidence needs new features of a kernel, and which.
#pragma once

#include <optional>
#include <utility>

#include "ivbandit/kernels/default_kernel.hpp"
#include "ivbandit/model/lengthscales.hpp"
#include "ivbandit/model/posterior.hpp"

namespace ivbandit::detail {

// The points [context, action] that some evidence has met.
class KernelPoints {
 public:
  virtual Index rows() const = 0;
  // Whether every row is still kept, so that any features could be fitted exactly.
  virtual bool complete() const = 0;

  // Up to `count` points each: of arms on offer, of arms played, and of the past.
  virtual Matrix offered(Index count) const = 0;
  virtual Matrix played(Index count) const = 0;
  virtual Matrix past(Index /*count*/, Index columns) const { return {0, columns}; }

  // The columns that have been set. Empty stands for all.
  virtual Picks used_columns() const { return {}; }

  // Empty if there is too little to tune on, or if a log, which tunes itself, is the larger.
  virtual std::optional<TuningProblem> tuning_problem(const Posterior& posterior) const = 0;

 protected:
  ~KernelPoints() = default;
};

// The share of the kernel that landmarks leave out, on average over the rows of X.
double share_left_out(const Landmarks& landmarks, const MatrixIn& X);

struct FeatureSettings {
  std::optional<Kernel> kernel;  // Empty: the default kernel, tuned on the data.
  Index rank = 0;                // The most landmarks.
  // If set, the features grow: a played point becomes a landmark as soon as the others leave this
  // share of its kernel unexplained. If not, they are picked from a sample at a refit.
  std::optional<double> admission_share = {};
};

class KernelChoice {
 public:
  explicit KernelChoice(FeatureSettings settings) : settings_(std::move(settings)) {
    default_kernel_.polynomial_parts = !grows();
  }

  const FeatureSettings& settings() const { return settings_; }

  // Features that depend on the data are tuned anew whenever the rows have doubled, for as long as
  // every row is still kept.
  bool retuning_due(const FeaturesPtr& current, const KernelPoints& evidence) const;

  void set_context_columns(Index columns) { context_columns_ = columns; }

  // The features that growth starts from. X: points like those to come.
  FeaturesPtr first(const MatrixIn& X, Index context_columns);

  // Features for the evidence so far. Without `retune` the kernel stays, and only what it covers
  // changes.
  FeaturesPtr choose(const FeaturesPtr& current, const KernelPoints& evidence,
                     const Posterior& posterior, bool retune, const Execution& execution);

  // Takes any shorter length of a kernel that was tuned on other rows, so as to fit those too.
  void shorten_to(const DefaultKernel& other) {
    Vector& lengths = default_kernel_.log_lengths;
    if (other.log_lengths.size() == lengths.size()) lengths = lengths.cwiseMin(other.log_lengths);
  }

  // Goes on from the kernel that a log of this many rows was tuned to.
  void adopt(const DefaultKernel& kernel, Index rows) {
    default_kernel_ = kernel;
    tuned_at_ = rows;
  }

  // For evidence that starts again, after a change.
  void restart() { tuned_at_ = 0; }

  // Whether a point with these features and this residual is too far from all landmarks,
  bool lacks(const VectorIn& features, double residual) const;
  // and whether there is room for one more.
  bool has_room(const Landmarks& landmarks) const { return landmarks.size() < settings_.rank; }

 private:
  friend struct Stored<KernelChoice>;

  bool grows() const { return settings_.admission_share.has_value(); }
  // Then only the features' centres and scales follow the data.
  bool is_fixed(const FeaturesPtr& current) const {
    return settings_.kernel && size_of(current) > 0 && !current->map().depends_on_data();
  }

  // The points that the features must cover. Once rows have been let go, they include those that
  // stand for them in the present features.
  Matrix sample(const FeaturesPtr& current, const KernelPoints& evidence) const;

  // Exact features for a small polynomial kernel. Otherwise the played points that are needed
  // become landmarks, the newest first. If there is no room for all, they are spread out.
  FeaturesPtr grown(const MatrixIn& played, const Execution& execution) const;
  // The newest points that are needed, for as long as there is room.
  Landmarks admitted(const Kernel& kernel, const MatrixIn& played,
                     const Execution& execution) const;

  FeatureSettings settings_;
  DefaultKernel default_kernel_;
  std::optional<Index> context_columns_;  // Once live rounds have shown them.
  Index tuned_at_ = 0;                    // The rows that there were then.
};

}  // namespace ivbandit::detail
