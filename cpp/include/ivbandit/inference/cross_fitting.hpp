// The reward model of the doubly robust estimate.
#pragma once

#include <Eigen/IterativeLinearSolvers>
#include <array>
#include <vector>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/execution.hpp"
#include "ivbandit/base/random.hpp"

namespace ivbandit::detail {

// The columns that a linear model reads from a context in which values may be missing, or NaN.
// Each is centred on its median, so that indicators stay sparse, and has a mean square of 1. A
// missing value counts as the median, and sets an indicator of its own.
class SparseContext {
 public:
  // contexts: (n, d).
  explicit SparseContext(MatrixView contexts) {
    const auto n = static_cast<double>(contexts.rows());
    for (Index j = 0; j < contexts.cols(); ++j) {
      std::vector<double> seen;
      for (Index i = 0; i < contexts.rows(); ++i) {
        if (!std::isnan(contexts(i, j))) seen.push_back(contexts(i, j));
      }
      if (seen.empty()) continue;
      require_finite(seen, "the context");
      std::nth_element(seen.begin(), seen.begin() + length(seen) / 2, seen.end());
      const double median = seen[seen.size() / 2];
      const double squares = (Span<double>(seen).vector().array() - median).square().sum();
      if (squares > 0) columns_.push_back({j, median, std::sqrt(n / squares), 0});
      if (length(seen) < contexts.rows()) columns_.push_back({j, 0, 0, 1});
    }
  }

  Index size() const { return length(columns_) + 1; }

  // Calls visit(column, value) for all that are not 0. The last is the constant 1.
  template <typename Visit>
  void each(Span<double> context, const Visit& visit) const {
    for (Index k = 0; k < length(columns_); ++k) {
      const auto& [source, centre, scale, if_missing] = columns_[k];
      const double x = context[source];
      const double value = std::isnan(x) ? if_missing : (x - centre) * scale;
      if (value != 0) visit(k, value);
    }
    visit(length(columns_), 1.0);
  }

 private:
  struct Column {
    Index source;
    double centre, scale, if_missing;
  };

  std::vector<Column> columns_;
};

// A ridge regression for each arm, shrunk towards one that all arms share:
//   r(c, a) = the mean reward + (beta + beta_a)' s,    for the SparseContext s of c.
//
// It is cross-fitted. Rows fall into two folds by a hash of their keys, which no pattern in a log
// follows. Each fold is predicted by a fit to the other, so no prediction has seen its own reward.
class CrossFittedRewards {
 public:
  // contexts: (n, d).  arms, rewards, keys: (n).
  CrossFittedRewards(MatrixView contexts, Span<Index> arms, Span<double> rewards, Span<Index> keys,
                     const Execution& execution = {})
      : context_(contexts), width_(contexts.cols()) {
    const Index n = contexts.rows();
    require(arms.size() == n && rewards.size() == n && keys.size() == n,
            "the parts of the log differ in size");
    require_finite(rewards, "rewards");
    for (const Index arm : arms) {
      require_between<Index>(arm, 0, std::numeric_limits<int>::max(), "an arm");
      if (arm >= length(blocks_)) blocks_.resize(arm + 1, kShared);
      if (blocks_[arm] == kShared) blocks_[arm] = block_count_++;
    }
    const std::array<Fold, kFolds> folds{fold_of(0, contexts, arms, rewards, keys),
                                         fold_of(1, contexts, arms, rewards, keys)};
    std::array<Fit, kFolds> trial;
    for (Fit& fit : trial) fit.beta.setZero(block_count_ * context_.size());
    double least_error = kInfinity;
    for (const double rows : kRidgeRows) {
      double error = 0;
      for (Index fold = 0; fold < kFolds; ++fold) {
        execution.checkpoint();
        const Fold& own = folds[fold];
        Fit& fit = trial[fold];
        refit(fit, folds[1 - fold], rows * static_cast<double>(context_.size()));
        error += ((own.X * fit.beta - own.y).array() + fit.mean).square().sum();
      }
      if (!(error < least_error)) break;
      least_error = error;
      fits_ = trial;
    }
  }

  // The rewards of some arms: (n, K).  arms: (n, K), or (1, K) if all rows have the same. A row of
  // the fit must come with the key that it had there. If the other fold was empty, they are 0.
  RowMatrix predict(MatrixView contexts, Span<Index> keys, Span<Index> arms, Index K) const {
    const Index n = keys.size();
    require(contexts.rows() == n && contexts.cols() == width_, "expected ", n, " contexts of ",
            width_, " columns");
    require(arms.size() == K || arms.size() == n * K, "expected ", K, " arms for each row");
    const Index size = context_.size();
    RowMatrix result(n, K);
    for (Index i = 0; i < n; ++i) {
      const Fit& fit = fits_[fold_holding(keys[i])];
      const Span<Index> own = arms.segment(arms.size() == K ? 0 : i * K, K);
      result.row(i).setConstant(fit.mean);
      context_.each(contexts.row(i), [&](Index column, double value) {
        for (Index a = 0; a < K; ++a) {
          const Index block = block_of(own[a]);
          const double of_arm = block == kShared ? 0 : fit.beta[block * size + column];
          result(i, a) += value * (fit.beta[column] + of_arm);
        }
      });
    }
    return result;
  }

 private:
  using Design = Eigen::SparseMatrix<double, Eigen::RowMajor, Index>;

  static constexpr Index kFolds = 2;
  static constexpr Index kShared = 0;
  // The penalty weighs as much as this many rows for each column, so an arm that was seldom logged
  // stays near the shared fit. It falls for as long as the other fold's errors do.
  static constexpr std::array<double, 3> kRidgeRows{5, 0.5, 0.05};

  struct Fold {
    Design X;
    Vector y;
  };
  struct Fit {
    double mean = 0;
    Vector beta;  // The shared block, and then each logged arm's.
  };

  static Index fold_holding(Index key) { return static_cast<Index>(scramble(key) % kFolds); }

  Index block_of(Index arm) const {
    return arm >= 0 && arm < length(blocks_) ? blocks_[arm] : kShared;
  }

  Fold fold_of(Index fold, MatrixView contexts, Span<Index> arms, Span<double> rewards,
               Span<Index> keys) const {
    const Index rows = std::count_if(keys.begin(), keys.end(),
                                     [&](Index key) { return fold_holding(key) == fold; });
    Fold own{Design(rows, block_count_ * context_.size()), Vector(rows)};
    for (Index i = 0, row = 0; i < keys.size(); ++i) {
      if (fold_holding(keys[i]) != fold) continue;
      own.X.startVec(row);
      for (const Index block : {kShared, block_of(arms[i])}) {
        context_.each(contexts.row(i), [&](Index column, double value) {
          own.X.insertBack(row, block * context_.size() + column) = value;
        });
      }
      own.y[row++] = rewards[i];
    }
    own.X.finalize();
    return own;
  }

  // Least squares of  [X; sqrt(penalty) I] beta = [y - mean; 0],  from the last beta. Each step of
  // conjugate gradients costs as much as X has entries, however many arms there are.
  static void refit(Fit& fit, const Fold& fold, double penalty) {
    // A coarse model only widens the doubly robust interval, and does not bias the estimate.
    constexpr double kTolerance = 1e-5;
    constexpr Index kMostSteps = 60;
    const Index rows = fold.X.rows();
    const Index columns = fold.X.cols();
    if (rows == 0) return;
    Design identity(columns, columns), stacked(rows + columns, columns);
    identity.setIdentity();
    stacked.topRows(rows) = fold.X;
    stacked.bottomRows(columns) = std::sqrt(penalty) * identity;
    fit.mean = fold.y.mean();
    Vector y = Vector::Zero(rows + columns);
    y.head(rows) = fold.y.array() - fit.mean;
    Eigen::LeastSquaresConjugateGradient<Design> solver(stacked);
    solver.setTolerance(kTolerance).setMaxIterations(kMostSteps);
    fit.beta = solver.solveWithGuess(y, fit.beta).eval();
  }

  SparseContext context_;
  Index width_;
  std::vector<Index> blocks_;  // By arm. One that was never logged has only the shared block.
  Index block_count_ = 1;
  std::array<Fit, kFolds> fits_;  // Each predicts the fold of its index.
};

}  // namespace ivbandit::detail
