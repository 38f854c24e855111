// A linear fit with its diagnostics, in two passes over rows of any number.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ivbandit/inference/cluster_sums.hpp"
#include "ivbandit/inference/linear_effect.hpp"

namespace ivbandit::detail {

struct LinearRows {
  MatrixView values;             // As LinearShape says.
  Span<double> weights;          // Positive, or empty for ones.
  std::vector<Levels> clusters;  // None, one or two ways, in every call alike.
};

struct LinearDiagnosis {
  std::vector<LinearEffect> effects;
  ClassicalAndRobust<ChiSquareTest> endogeneity, overidentification;
  ClassicalAndRobust<ConfidenceSet> anderson_rubin;  // For one treatment only.
  bool singular = false;
  Index lone_rows = 0;
  std::vector<Index> clusters;     // How many each way has.
  std::vector<Matrix> influences;  // For each way, of each cluster on the estimates.
};

// The first pass: the moments of the rows, and how their clusters are numbered.
class LinearMoments {
 public:
  explicit LinearMoments(const LinearShape& shape) : shape_(shape) {
    require(
        shape.controls >= 0 && shape.instruments > 0 && shape.treatments > 0 && shape.absorbed >= 0,
        "a fit needs a treatment and an instrument");
    require(shape.columns() <= limits::kFeatures &&
                shape.instruments * (shape.treatments + 2) <= limits::kFeatures,
            "the fit has too many columns; the limit is ", limits::kFeatures,
            ", also for instruments times treatments");
    moments_ = Moments(shape.columns(), shape.columns());
  }

  void add(const LinearRows& rows, const Execution& execution = {}) {
    if (rows_ == 0) codes_.assign(rows.clusters.size(), 0);
    check(rows);
    const auto fill = [&](Index first, MatrixOut out) {
      out = rows.values.middle_rows(first, out.rows()).matrix();
    };
    accumulate(moments_, rows.values.rows(), rows.weights, fill, execution);
    rows_ += rows.values.rows();
    for (std::size_t way = 0; way < codes_.size(); ++way)
      codes_[way] = std::max(codes_[way], count_codes(rows.clusters[way]));
    for (Index i = 0; i < rows.values.rows() && codes_.size() == 2; ++i)
      pairs_(rows.clusters[0][i], rows.clusters[1][i]);
  }

  // The other's rows come after these. Their clusters must be numbered alike, in at most one way.
  void merge(const LinearMoments& other) {
    if (other.rows_ == 0) return;
    if (rows_ == 0) codes_ = other.codes_;
    require(codes_.size() == other.codes_.size() && codes_.size() < 2,
            "these sums cannot be merged");
    moments_.merge(other.moments_);
    rows_ += other.rows_;
    if (!codes_.empty()) codes_[0] = std::max(codes_[0], other.codes_[0]);
  }

  Index rows() const { return rows_; }

  // Those of the plain regression of one column on the lone instrument, whose rows are
  // [controls, instrument, instrument, that column].
  LinearMoments on_instrument(Index column) const {
    require(shape_.instruments == 1 && shape_.treatments == 1, "expected one instrument");
    require_between(column, shape_.controls + 1, shape_.columns() - 1, "the column");
    LinearMoments result = *this;
    result.moments_ =
        moments_.picked(Picks().run(0, shape_.controls + 1).run(shape_.controls, 1).run(column, 1));
    return result;
  }

  void check(const LinearRows& rows) const {
    constexpr double kLargestEntry = 1e60;  // Sums of products of four entries stay finite.
    constexpr double kLargestWeight = 1e20;
    const Index n = rows.values.rows();
    require(rows.values.cols() == shape_.columns(), "expected rows of ", shape_.columns(),
            " columns, got ", rows.values.cols());
    require_finite(rows.values, "the log", kLargestEntry);
    require_finite(rows.weights, "the weights", kLargestWeight);
    require(
        rows.weights.empty() || (rows.weights.size() == n && rows.weights.vector().minCoeff() > 0),
        "expected a positive weight for each row");
    require(rows.clusters.size() <= 2 && rows.clusters.size() == codes_.size(),
            "errors can be clustered in one or two ways");
    for (const Levels clusters : rows.clusters)
      require(clusters.size() == n, "expected a cluster for each row");
  }

 private:
  friend class LinearIV;
  friend struct Stored<LinearMoments>;

  LinearShape shape_;
  Moments moments_;
  Index rows_ = 0;
  std::vector<Index> codes_;
  PairNumbers pairs_;
};

// The second pass, over the same rows. It needs a fit with nothing unidentified.
class LinearIV {
 public:
  explicit LinearIV(LinearMoments moments)
      : first_pass_(std::move(moments)),
        fit_(first_pass_.shape_, first_pass_.moments_, first_pass_.rows_),
        rows_(fit_) {
    if (!fit_.unidentified.empty()) return;
    added_.emplace(fit_);
    for (const Index codes : first_pass_.codes_) ways_.emplace_back(fit_, codes);
    // Where each pair of clusters has one row, the rows stand for the pairs.
    if (ways_.size() == 2 && first_pass_.pairs_.size() < first_pass_.rows_)
      pairs_.emplace(fit_, first_pass_.pairs_.size(), false);
  }

  const LinearMoments& first_pass() const { return first_pass_; }
  const TwoStage& fit() const { return fit_; }

  void add(const LinearRows& rows, const Execution& execution = {}) {
    require_solved();
    first_pass_.check(rows);
    std::vector<Index> pairs;
    for_blocks(rows.values.rows(), kBlockRows, [&](Index first, Index count) {
      execution.checkpoint();
      const TwoStage::Block block =
          fit_(rows.values.middle_rows(first, count),
               rows.weights.empty() ? rows.weights : rows.weights.segment(first, count));
      Matrix scores = row_scores(fit_, *added_, block);
      for (std::size_t way = 0; way < ways_.size(); ++way)
        ways_[way].add(block, scores, rows.clusters[way].segment(first, count));
      if (pairs_) {
        pairs.resize(count);
        for (Index i = 0; i < count; ++i)
          pairs[i] = first_pass_.pairs_(rows.clusters[0][first + i], rows.clusters[1][first + i]);
        pairs_->add(block, scores, pairs);
      } else if (ways_.size() != 1) {
        rows_.add(fit_, block, std::move(scores));
      }
    });
  }

  // The other must have begun from the same first pass, and have had other rows.
  void merge(const LinearIV& other) {
    require(other.first_pass_.rows_ == first_pass_.rows_ &&
                other.first_pass_.codes_ == first_pass_.codes_ && other.fit_.m == fit_.m &&
                other.fit_.p == fit_.p && ways_.size() < 2,
            "these sums cannot be merged");
    rows_.merge(other.rows_);
    if (!ways_.empty()) ways_[0].merge(other.ways_[0]);
  }

  // With the controls taken out: (n, 2 p + 1), as the treatments that the instruments predict, the
  // treatments themselves, and the residual of the outcome.
  RowMatrix stages(MatrixView values) const {
    require_solved();
    require(values.cols() == first_pass_.shape_.columns(),
            "the rows have other columns than the fit");
    const TwoStage::Block block = fit_(values, {});
    return side_by_side(
        side_by_side(product(block.q, fit_.reduced.leftCols(fit_.p)), block.V.leftCols(fit_.p)),
        product(block.V, fit_.contrasts.col(0)));
  }

  LinearDiagnosis diagnose(const Execution& execution = {}) const {
    require_solved();
    LinearDiagnosis result;
    const LinearVariances variances = variances_of(result, execution);
    const LinearTests tests(fit_, variances);
    const Vector usual = variances.usual();
    const Vector cautious = variances.cautious();
    const auto [jackknife, jackknife_variances] = variances.jackknife_iv();
    result.overidentification = tests.overidentification();
    result.endogeneity = tests.endogeneity(*added_);
    result.singular = tests.is_singular();
    result.lone_rows = rows_.lone_rows();
    if (fit_.p == 1) result.anderson_rubin = tests.anderson_rubin(std::sqrt(usual[0]));
    if (fit_.p == 1 && result.singular) result.anderson_rubin.robust = {{-kInfinity, kInfinity}};
    for (Index j = 0; j < fit_.p; ++j) {
      LinearEffect& effect = result.effects.emplace_back();
      effect.estimate = -fit_.contrasts(j, 0);
      effect.std_error = std::sqrt(usual[j]);
      effect.naive_estimate = -fit_.contrasts(j, 1);
      effect.naive_std_error =
          std::sqrt(std::max(variances.meat().naive(j, j), 0.0) * variances.correction(fit_.p));
      effect.jackknife_estimate = jackknife[j];
      effect.strength = tests.strength(j);
      effect.degrees_of_freedom = variances.degrees_of_freedom(j);
      choose_method(effect, tests.restrictions(), result.singular, cautious[j],
                    jackknife_variances[j], fit_.p == 1 ? &result.anderson_rubin.robust : nullptr);
    }
    return result;
  }

 private:
  friend struct Stored<LinearIV>;

  void require_solved() const {
    require(added_.has_value(), "the instruments do not identify the fit");
  }

  LinearVariances variances_of(LinearDiagnosis& result, const Execution& execution) const {
    std::vector<UnitSums> ways;
    for (const ClusterUnits& way : ways_) {
      auto [sums, influences] = way.finish(fit_, execution);
      result.clusters.push_back(static_cast<Index>(sums.count));
      result.influences.push_back(std::move(influences));
      ways.push_back(std::move(sums));
    }
    if (ways.empty()) ways.push_back(rows_.finish(fit_));
    std::optional<Meat> both;
    if (ways_.size() == 2)
      both = pairs_ ? pairs_->finish(fit_, execution).first.meat : rows_.finish(fit_).meat;
    return {fit_, !ways_.empty(), std::move(ways), both};
  }

  LinearMoments first_pass_;
  TwoStage fit_;
  std::optional<AddedResiduals> added_;
  RowUnits rows_;
  std::vector<ClusterUnits> ways_;
  std::optional<ClusterUnits> pairs_;
};

}  // namespace ivbandit::detail
