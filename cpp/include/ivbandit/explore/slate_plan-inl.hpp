#pragma once

#include <algorithm>
#include <utility>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/base/limits.hpp"
#include "ivbandit/explore/slate_plan.hpp"

namespace ivbandit::detail {

inline constexpr double kSlateRounding = 1e-10;

// Fisher and Yates's, since the standard library's differs between platforms.
inline void shuffle(std::vector<Index>& items, Random& random) {
  for (Index i = length(items); i > 1; --i) std::swap(items[i - 1], items[random.bits() % i]);
}

IVBANDIT_INLINE SlatePlan::SlatePlan(const Rounds& round, Index places, double shuffled,
                                     double uniform)
    : places_(places),
      shuffled_(shuffled),
      uniform_(uniform),
      open_(round.arms),
      included_(round.arms) {
  require(round.interval.empty(), "a slate needs a list of arms, and not an interval");
  require_between<Index>(places, 1, limits::kPlaces, "k");
  for (Index a = 0; a < round.arms; ++a) {
    if (!round.is_available(0, a)) continue;
    open_[a] = 1;
    order_.push_back(a);
  }
  require(places <= length(order_), "k is ", places, ", but only ", order_.size(),
          " arms are available");
}

IVBANDIT_INLINE bool SlatePlan::is_full() const {
  return total_ >= static_cast<double>(places_) - kSlateRounding || sure_ == places_;
}

IVBANDIT_INLINE void SlatePlan::fill(Span<double> probabilities) {
  const auto first_open = order_.begin() + sure_;
  double rate = 0;
  double time = kInfinity;
  for (auto a = first_open; a != order_.end(); ++a) {
    rate += probabilities[*a];
    if (probabilities[*a] > 0) time = std::min(time, (1 - included_[*a]) / probabilities[*a]);
  }
  require(rate > 0, "the explorer gave no arm a chance");
  time = std::min(time, (static_cast<double>(places_) - total_) / rate);
  total_ += time * rate;
  for (Index k = sure_; k < length(order_); ++k) {
    const Index a = order_[k];
    included_[a] += time * probabilities[a];
    if (included_[a] < 1 - kSlateRounding) continue;
    included_[a] = 1;
    open_[a] = 0;
    std::swap(order_[sure_++], order_[k]);
  }
  if (is_full())
    std::stable_sort(order_.begin() + sure_, order_.end(),
                     [&](Index a, Index b) { return included_[a] > included_[b]; });
}

IVBANDIT_INLINE void SlatePlan::write_probabilities(double* out) const {
  const Index K = length(included_);
  std::fill_n(out, places_ * K, 0.0);
  double start = 0;
  for (const Index a : order_) {
    const double anywhere =
        (1 - uniform_) * shuffled_ * included_[a] / static_cast<double>(places_) +
        uniform_ / static_cast<double>(order_.size());
    for (Index j = 0; j < places_; ++j) {
      const auto from = static_cast<double>(j);
      const double overlap =
          std::max(std::min(start + included_[a], from + 1) - std::max(start, from), 0.0);
      out[j * K + a] = std::min(anywhere + (1 - uniform_) * (1 - shuffled_) * overlap, 1.0);
    }
    start += included_[a];
  }
}

IVBANDIT_INLINE SlatePlan::Drawn SlatePlan::draw(Random& random) const {
  Drawn drawn{order_, true};
  if (random.uniform() < uniform_) {
    shuffle(drawn.arms, random);
    drawn.arms.resize(places_);
    return drawn;
  }
  std::vector<Index> order = std::exchange(drawn.arms, {});
  while (included_[order.back()] == 0) order.pop_back();
  drawn.is_shuffled = random.uniform() < shuffled_;
  if (drawn.is_shuffled) shuffle(order, random);  // Any arms may then come together.
  double ahead = random.uniform();                // To the next place's point.
  for (Index k = 0; k < length(order) && length(drawn.arms) < places_; ++k) {
    ahead -= included_[order[k]];
    const bool is_needed = length(order) - k <= places_ - length(drawn.arms);  // Despite rounding.
    if (ahead >= 0 && !is_needed) continue;
    drawn.arms.push_back(order[k]);
    ahead += 1;
  }
  if (drawn.is_shuffled) shuffle(drawn.arms, random);
  return drawn;
}

}  // namespace ivbandit::detail
