#pragma once

#include <numeric>

#include "ivbandit/base/keyed_draws.hpp"
#include "ivbandit/base/random.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/scoring/scorer.hpp"
#include "ivbandit/model/tuning.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Scorer::write_scores(const Posterior& posterior, const Rounds& all,
                                          double* scores, double* errors,
                                          const Execution& execution) {
  const double error_unit = posterior.scale * posterior.error_scale;
  if (posterior.empty()) {
    std::fill_n(scores, all.size * all.arms, posterior.centre);
    if (errors != nullptr) std::fill_n(errors, all.size * all.arms, error_unit);
    return;
  }
  // The mean of rewards that take two values lies between those.
  const bool bounded =
      posterior.two_valued && posterior.is_linear() && posterior.rewards > kTuning.rewards_to_bound;
  for (Index first = 0; first < all.size; first += rounds.size) {
    execution.checkpoint();
    read(posterior, all, first, Purpose::kPrediction);
    auto z = table(scores + first * all.arms);
    reading_->write_scores(z.data());
    z = posterior.centre + posterior.scale * z.array();
    if (bounded) z = z.cwiseMax(posterior.range.low).cwiseMin(posterior.range.high);
    if (errors == nullptr) continue;
    auto error = table(errors + first * all.arms);
    reading_->write_variances(error.data());
    error = error_unit * error.cwiseSqrt();
  }
}

IVBANDIT_INLINE double Scorer::noise() const {
  const Posterior& posterior = *posterior_;
  if (!posterior.tensor) return std::sqrt(all_records->variance()) / posterior.scale;
  const double deviation = std::sqrt(posterior.noise * posterior.variance(0));
  return deviation / (rounds.has_prices() ? posterior.scale : posterior.slope(0));
}

IVBANDIT_INLINE RewardRange Scorer::range_of_worths() const {
  const Posterior& posterior = *posterior_;
  if (!posterior.tensor || rounds.has_prices() || !posterior.is_linear())
    return Forecast::range_of_worths();
  return {(posterior.range.low - posterior.centre) / posterior.scale,
          (posterior.range.high - posterior.centre) / posterior.scale};
}

IVBANDIT_INLINE void Scorer::write_worths(double* out) {
  reading_->write_scores(out);
  to_worths(out);
}

IVBANDIT_INLINE void Scorer::write_bounds(double width, double* out) {
  if (posterior_->confidence_set) {
    set_.write_bounds(posterior_->confidence_set, rounds, out);
    return to_worths(out);
  }
  const auto write = [&] {
    reading_->write_variances(out);
    table(out) = (width * posterior_->error_scale) * table(out).cwiseSqrt();
    for (Index row = 0; row < table(out).size() && rounds.has_prices(); ++row)
      out[row] = std::copysign(out[row], rounds.value_of(row / rounds.arms, row % rounds.arms));
    table(out) += scores();
    to_worths(out);
  };
  if (reading_->defers_measuring()) {
    write_worths(out);
    const Index leader = std::max_element(out, out + rounds.arms) - out;
    reading_->measure(leader);
    write();
    for (Index a = 0; a < rounds.arms; ++a) {
      if (out[a] >= out[leader]) reading_->measure(a);
    }
  }
  write();
}

IVBANDIT_INLINE Span<GapVariance> Scorer::gap_variances(const double* worths, double reach) {
  const Index K = rounds.arms;
  leaders_.resize(rounds.size);
  for (Index i = 0; i < rounds.size; ++i) {
    const double* round = worths + i * K;
    leaders_[i] = std::max_element(round, round + K) - round;
  }
  gap_variances_.assign(rounds.size * K, {});
  reading_->write_gap_variances({leaders_, slopes(), worths, range_of_worths().low, reach},
                                gap_variances_.data());
  const double square = posterior_->error_scale * posterior_->error_scale;
  for (Index k = 0; k < length(gap_variances_) && square != 1; ++k)
    gap_variances_[k].posterior *= square;
  return {gap_variances_.data(), length(gap_variances_)};
}

IVBANDIT_INLINE MatrixIn Scorer::draws(Index round, Index count, double width, std::uint64_t seed,
                                       Pairing pairing) {
  constexpr double kNegligible = 1e-12;  // A smaller variance is rounding.
  const Index K = rounds.arms;
  const double spread = width * posterior_->error_scale;
  auto own = variances_.vector(K);
  const auto root = reading_->joint_root(round, own.data());
  own = (own.array() > kNegligible).select(spread * own.cwiseSqrt(), 0);
  const bool has_own = own.maxCoeff() > 0;
  draw_normals(root.cols(), {own.data(), has_own ? K : 0}, count, seed, pairing);
  auto drawn = draws_.matrix(K, count);
  drawn.setZero();
  add_product(root, normals_.topRows(root.cols()), drawn, spread);
  drawn.colwise() += scores().segment(round * K, K);
  if (has_own) drawn += own.asDiagonal() * normals_.bottomRows(K);
  if (posterior_->tensor && !rounds.unit_cost.empty()) make_demand_fall(drawn);
  if (rounds.has_prices()) to_means(drawn);
  for (Index k = 0; k < count; ++k)
    rounds.apply_prices(round, posterior_->scale, drawn.col(k).data());
  return drawn;
}

IVBANDIT_INLINE void Scorer::read(const Posterior& posterior, const Rounds& all, Index first,
                                  Purpose purpose) {
  posterior_ = &posterior;
  reading_ = posterior.tensor ? static_cast<Reading*>(&tensor_) : &kernel_;
  rounds = all.segment(first, std::min(all.size - first, kBlockRows - first % kBlockRows));
  reading_->read(posterior, rounds, purpose);
  has_scores_ = false;
}

IVBANDIT_INLINE Eigen::Map<Vector> Scorer::scores() {
  auto result = scores_.vector(rounds.size * rounds.arms);
  if (!std::exchange(has_scores_, true)) reading_->write_scores(result.data());
  return result;
}

IVBANDIT_INLINE void Scorer::to_worths(double* scores) {
  if (!rounds.has_prices() && rounds.available.empty()) return;
  const Index K = rounds.arms;
  for (Index i = 0; i < rounds.size; ++i, scores += K) {
    if (rounds.has_prices()) {
      // In memory of its own, a round's means do not depend on where it stands in a batch.
      auto means = means_.matrix(K, 1);
      std::copy_n(scores, K, means.data());
      to_means(means);
      std::copy_n(means.data(), K, scores);
    }
    rounds.apply_prices(i, posterior_->scale, scores);
  }
}

IVBANDIT_INLINE void Scorer::to_means(Scratch::Block scores) const {
  const Posterior& posterior = *posterior_;
  auto z = scores.array();
  if (posterior.is_linear()) {
    z += posterior.centre / posterior.scale;
  } else if (posterior.link() == Link::kLog) {
    z = posterior.unit *
        (posterior.centre + z).max(-LogLink::kLargestScore).min(LogLink::kLargestScore).exp();
  } else {
    z = posterior.unit / (1 + (-posterior.centre - z).min(LogLink::kLargestScore).exp());
  }
}

IVBANDIT_INLINE Span<double> Scorer::slopes() {
  if (!rounds.has_prices()) return {};
  const auto z = scores();
  auto result = slopes_.vector(z.size());
  for (Index row = 0; row < z.size(); ++row)
    result[row] = rounds.value_of(row / rounds.arms, row % rounds.arms) *
                  posterior_->slope(z[row]) / posterior_->scale;
  return {result.data(), result.size()};
}

IVBANDIT_INLINE void Scorer::draw_normals(Index shared, Span<double> own, Index count,
                                          std::uint64_t seed, Pairing pairing) {
  const bool paired = pairing == Pairing::kOpposite;
  const Index rows = shared + own.size();
  if (paired && paired_seed_ == seed && normals_.rows() == rows && normals_.cols() == count) return;
  paired_seed_ = paired ? std::optional(seed) : std::nullopt;
  normals_.resize(rows, count);
  Random random(seed);
  for (Index k = 0; k < count && paired; ++k) {
    for (Index j = 0; j < rows; ++j)
      normals_(j, k) = k % 2 == 1 ? -normals_(j, k - 1) : random.normal();
  }
  for (Index place = 0; place < normals_.size() && !paired; place += 2) {
    const auto [first, second] = normals_at(seed, place);
    normals_(place) = first;
    if (place + 1 < normals_.size()) normals_(place + 1) = second;
  }
}

IVBANDIT_INLINE void Scorer::make_demand_fall(Scratch::Block& drawn) {
  const Span<double> prices = rounds.actions_of(0).values();
  by_price_.resize(rounds.arms);
  std::iota(by_price_.begin(), by_price_.end(), Index{0});
  const auto cheaper = [&](Index a, Index b) { return prices[a] < prices[b]; };
  if (!std::is_sorted(by_price_.begin(), by_price_.end(), cheaper))
    std::sort(by_price_.begin(), by_price_.end(), cheaper);
  auto variances = variances_.vector(rounds.arms);
  reading_->write_variances(variances.data());
  const auto surer = [&](Index a, Index b) { return variances[a] < variances[b]; };
  const Index known =
      std::min_element(by_price_.begin(), by_price_.end(), surer) - by_price_.begin();
  for (Index k = 0; k < drawn.cols(); ++k) {
    const auto at = [&](Index place) -> double& { return drawn(by_price_[place], k); };
    for (Index place = known + 1; place < rounds.arms; ++place)
      at(place) = std::min(at(place), at(place - 1));
    for (Index place = known - 1; place >= 0; --place)
      at(place) = std::max(at(place), at(place + 1));
  }
}

}  // namespace ivbandit::detail
