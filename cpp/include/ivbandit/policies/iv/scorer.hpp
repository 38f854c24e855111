// Turns the default policy's posterior into predictions and probabilities.
#pragma once

#include <vector>

#include "ivbandit/explore/plausibility.hpp"
#include "ivbandit/policies/iv/learner.hpp"

namespace ivbandit::detail {

// It holds working memory only. Scores are in the fit's standard units until they leave.
class Scorer {
 public:
  // f(X).  X: (m, d).  out: (m).
  void estimate(const Learner& learner, const MatrixIn& X, VectorOut out) {
    const RewardFit& fit = learner.fit();
    out.setZero();
    if (fit.mean.size() > 0) {
      auto F = features_.matrix(X.rows(), learner.primal().size());
      learner.primal().transform(X, F);
      write_structural(fit, F, out);
    }
    out = fit.centre + fit.deviation * out.array();
  }

  // Needs a posterior.  X: (n K, d), the rounds' inputs.  out: (n, K), row-major.
  void assign_probabilities(Learner& learner, const Rounds& rounds, const MatrixIn& X,
                            double* out) {
    const RewardFit& fit = learner.fit();
    const Basis& basis = learner.primal();
    const Index K = rounds.arms;
    const Index D = basis.size();
    Eigen::Map<Vector> scores(out, X.rows());
    auto F = features_.matrix(X.rows(), D);
    basis.map.transform(X, F);
    auto unknown = unknown_.vector(X.rows());
    unknown.setZero();
    if (basis.map.landmarks()) {
      // Only an arm that the landmarks mostly miss is unknown. Lesser misses never close, and
      // would be explored for ever.
      const Vector whole = gram_diagonal(basis.map.landmarks()->kernel, X);
      unknown = fit.per_residual * (2 * basis.map.residuals(X, F) - whole).cwiseMax(0);
    }
    basis.standardise(F);
    write_structural(fit, F, scores);

    // Takings are value x (f + e). So with values, what all arms share no longer cancels.
    const Index shared = rounds.value.empty() ? 0 : fit.mean.size() - D;
    auto common = common_.matrix(rounds.size, shared);
    if (shared > 0) add_shared_part(learner, rounds, F, common, scores);
    auto gaps = gaps_.matrix(simd::padded(rounds.size * (K - 1)), shared + D);
    write_gaps(rounds, common, F, out, gaps);

    // A gap's variance is the square of its features' length, under the posterior's root.
    auto variances = variances_.matrix(gaps.rows(), 2);  // Posterior and prior.
    tiles::squared_lengths(gaps, fit.root.bottomRightCorner(shared + D, shared + D),
                           variances.col(0));
    for (Index row = 0; row < gaps.rows(); row += simd::kLanes) {
      simd::Packet sum = simd::all(0);
      for (Index j = 0; j < D; ++j) {
        const simd::Packet gap = simd::load(&gaps(row, shared + j));
        sum = simd::pmadd(simd::pmul(simd::all(fit.prior[j]), gap), gap, sum);
      }
      simd::store(&variances(row, 1), sum);
    }

    doubts_.assign(X.rows(), {});
    for (Index i = 0, row = 0; i < rounds.size; ++i) {
      for (Index a = 0; a < K; ++a) {
        if (a == leaders_[i]) continue;
        const double extra = rounds.value_of(i, a) * rounds.value_of(i, a) * unknown[i * K + a];
        const double variance = variances(row, 0) + extra;
        const double prior = variances(row++, 1) + extra;
        if (rounds.is_available(i, a)) doubts_[i * K + a] = Doubt::of(variance, prior);
      }
    }
    plausible_probabilities(out, doubts_.data(), rounds.size, K, fit.freedom);
  }

 private:
  static void write_structural(const RewardFit& fit, const MatrixIn& F, VectorOut out) {
    out.setConstant(fit.mean[fit.mean.size() - F.cols() - 1]);
    add_columns(F, fit.mean.tail(F.cols()), out);
  }

  // Finds the leaders, and for every other arm writes its features less the leader's, times values.
  void write_gaps(const Rounds& rounds, const MatrixIn& common, const MatrixIn& F, double* scores,
                  MatrixOut gaps) {
    const Index K = rounds.arms;
    leaders_.resize(rounds.size);
    pairs_.clear();
    for (Index i = 0; i < rounds.size; ++i, scores += K) {
      rounds.apply_values(i, scores);
      const Index leader = leaders_[i] = std::max_element(scores, scores + K) - scores;
      for (Index a = 0; a < K; ++a) {
        if (a != leader)
          pairs_.push_back(
              {i * K + a, i * K + leader, rounds.value_of(i, a), rounds.value_of(i, leader)});
      }
    }
    pairs_.resize(gaps.rows(), {0, 0, 0, 0});  // Padding.
    for (Index j = 0; j < common.cols(); ++j) {
      double* gap = gaps.col(j).data();
      for (const Pair& pair : pairs_)
        *gap++ = (pair.value - pair.leader_value) * common(pair.row / K, j);
    }
    double* gap = gaps.data() + common.cols() * gaps.outerStride();
    for (const Pair pair : pairs_) {
      const double* feature = F.data();
      double* to = gap++;
      for (Index j = 0; j < F.cols(); ++j, feature += F.outerStride(), to += gaps.outerStride())
        *to = pair.value * feature[pair.row] - pair.leader_value * feature[pair.leader];
    }
  }

  // Writes each round's [nuisance features, 1], and adds E[e | c, z] and the rewards' centre to the
  // scores.
  void add_shared_part(Learner& learner, const Rounds& rounds, const MatrixIn& F, MatrixOut common,
                       VectorOut scores) {
    const RewardFit& fit = learner.fit();
    const Index K = rounds.arms;
    const Index nuisance = fit.nuisance_centre.size();
    scores.array() += fit.centre / fit.deviation;
    common.col(nuisance).setOnes();
    auto& live = learner.live();
    if (nuisance == 0 || !live) return;
    const Index known = std::min(nuisance, live->blocks().controls + live->blocks().duals);
    live->write_context_rows(rounds, common.leftCols(known));
    for (Index i = 0; i < rounds.size; ++i) {
      // The policy's mean features are not known yet. Those of the likely choice stand in.
      const auto taking = [&](Index a) { return rounds.value_of(i, a) * scores[i * K + a]; };
      Index likely = 0;
      for (Index a = 1; a < K; ++a) likely = taking(a) > taking(likely) ? a : likely;
      auto row = common.row(i).head(nuisance);
      if (nuisance > known) row.tail(F.cols()) = F.row(i * K + likely);
      row -= fit.nuisance_centre.transpose();
      scores.segment(i * K, K).array() += row.dot(fit.mean.head(nuisance));
    }
  }

  struct Pair {
    Index row;
    Index leader;
    double value;
    double leader_value;
  };

  Scratch features_, unknown_, common_, gaps_, variances_;
  std::vector<Index> leaders_;
  std::vector<Pair> pairs_;
  std::vector<Doubt> doubts_;
};

}  // namespace ivbandit::detail
