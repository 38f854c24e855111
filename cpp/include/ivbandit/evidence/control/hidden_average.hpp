// A mean reward averaged over the hidden variable, as a function that can be inverted.
#pragma once

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/response.hpp"

namespace ivbandit::detail {

// The hidden variable adds  u = h . gamma  to a row's score eta. The structural score s is that of
// the mean over all rows' u:   mean(s) = E mean(eta + u).
class HiddenAverage {
 public:
  // H: (n, terms), for rows with these weights.
  HiddenAverage(const Response& response, const MatrixIn& H, const Vector& weights,
                const Vector& gamma)
      : tilts_(H.cols(), kKnots) {
    Matrix bins;
    Vector shares;
    std::tie(bins, shares) = binned(H, weights, product(H, gamma));
    const Vector u = inner_products(bins, gamma);
    const bool logit = response.link() == Link::kLogit;
    for (Index k = 0; k < kKnots; ++k) {
      const double eta = etas_[k] = kSpacing * static_cast<double>(2 * k - kKnots) / 2;
      // Under the other links the hidden variable shifts every score alike.
      const double at = logit ? eta : 0;
      const auto over_bins = [&](const auto& of) {
        return Vector(shares.cwiseProduct(u.unaryExpr(of)));
      };
      const double mean = over_bins([&](double shift) { return response.mean(at + shift); }).sum();
      const Vector slopes = over_bins([&](double shift) { return response.slope(at + shift); });
      scores_[k] = eta - at + response.score(mean);
      tilts_.col(k) = product(bins, slopes) / slopes.sum();
    }
  }

  struct Inverse {
    double eta;
    double slope;  // Of eta in s.
    Index knot;
  };

  Inverse operator()(double score) const {
    const Index k =
        std::upper_bound(scores_.begin() + 1, scores_.end() - 1, score) - scores_.begin() - 1;
    // Rounding flattens the scores where a mean has saturated, and there the true slope is 1.
    const double rise = scores_[k + 1] - scores_[k];
    const double slope = rise > kLeastRise ? kSpacing / rise : 1;
    return {etas_[k] + slope * (score - scores_[k]), slope, k};
  }

  // Minus the slope of eta in gamma, at a fixed s.
  auto tilt(const Inverse& at) const { return tilts_.col(at.knot); }

 private:
  // Knots reach to where a logit has saturated, and leave an error below 0.001 between them.
  static constexpr Index kKnots = 256;
  static constexpr double kSpacing = 0.15;
  static constexpr double kLeastRise = 1e-4;
  static constexpr Index kBins = 128;  // Their means keep all but 0.2% of a normal variance.

  // The mean h of each bin of u: (terms, bins). And each bin's share of the weight.
  static std::pair<Matrix, Vector> binned(const MatrixIn& H, const Vector& weights,
                                          const Vector& u) {
    std::vector<Index> order;
    for (Index i = 0; i < u.size(); ++i) {
      if (weights[i] > 0) order.push_back(i);
    }
    std::sort(order.begin(), order.end(), [&](Index i, Index j) { return u[i] < u[j]; });
    const Index count = std::min(kBins, length(order));
    Matrix bins = zeros(H.cols(), count);
    Vector shares = Vector::Zero(count);
    for (Index place = 0; place < length(order); ++place) {
      const Index bin = place * count / length(order);
      bins.col(bin) += weights[order[place]] * H.row(order[place]).transpose();
      shares[bin] += weights[order[place]];
    }
    return {bins * shares.cwiseInverse().asDiagonal(), shares / shares.sum()};
  }

  std::array<double, kKnots> etas_{}, scores_{};
  Matrix tilts_;
};

}  // namespace ivbandit::detail
