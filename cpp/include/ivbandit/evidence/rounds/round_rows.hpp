// Turns rewarded rounds into rows of every feature that a model of confounding may use.
#pragma once

#include <vector>

#include "ivbandit/model/noise_features.hpp"

namespace ivbandit::detail {

// The sizes of a row's parts, in order. A part that the problem does not need is empty.
struct RowParts {
  Index controls = 0;  // h(z, c)
  Index duals = 0;     // psi(z, exogenous context)
  Index expected = 0;  // sum_b p(b) phi(c, b), which is known before the arm is drawn.
  Index chosen = 0;    // phi(c, arm chosen), where that may differ from the arm taken.
  Index taken = 0;     // phi(c, arm taken). The reward comes last.

  Index first_expected() const { return controls + duals; }
  Index first_chosen() const { return first_expected() + expected; }
  Index first_taken() const { return first_chosen() + chosen; }
  Index size() const { return first_taken() + taken + 1; }
  RowParts without_expected() const { return {controls, duals, 0, chosen, taken}; }
};

// The features of a row. Sums of such rows can be merged only if all of these agree.
struct RoundFeatures {
  FeaturesPtr primal;  // phi
  NoiseFeatures noise;
  bool noncompliance = false;  // Whether the arm taken has ever differed from the arm chosen.

  RowParts parts() const {
    const Index D = primal->size();
    return {size_of(noise.controls), size_of(noise.duals), noise.roles.confounded_context ? D : 0,
            noncompliance ? D : 0, D};
  }

  bool operator==(const RoundFeatures& other) const {
    return same_features(primal, other.primal) && same_features(noise.duals, other.noise.duals) &&
           same_features(noise.controls, other.noise.controls) &&
           noncompliance == other.noncompliance;
  }
};

// It holds working memory only.
class RoundRows {
 public:
  // Calls body(rounds, their places in the history) for as many of these rounds at a time as fit in
  // the cache with their arms.
  template <typename Body>
  void in_blocks(const History& history, Span<Index> places, const Body& body) {
    constexpr Index kArmsABlock = 1024;
    constexpr Index kRoundsABlock = 127;  // Moments adds a row, and is fastest at multiples of 16.
    for (Index first = 0; first < places.size(); first += length(block_)) {
      const Index count =
          std::clamp<Index>(kArmsABlock / history[places[first]].arms(), 1, kRoundsABlock);
      block_.clear();
      for (const Index i : places.segment(first, std::min(count, places.size() - first)))
        block_.push_back(history[i]);
      body(Span<RewardedRound>(block_), places.segment(first, length(block_)));
    }
  }

  // One row for each round. `parts` is that of the features, with or without the expected ones.
  void write(const RoundFeatures& features, Span<RewardedRound> rounds, const RowParts& parts,
             MatrixOut out);

  // [psi, phi] of every arm on offer, round by round.
  void write_offered(const RoundFeatures& features, Span<RewardedRound> rounds, MatrixOut out);

 private:
  // The s-th arm in play of every round stands in the s-th run of rows, so that loops vectorise
  // across rounds. A round with fewer is padded with its chosen arm, at probability 0.
  void write_expected(const RoundFeatures& features, Span<RewardedRound> rounds, MatrixOut out);

  Scratch points_, more_points_, arm_rows_;
  std::vector<RewardedRound> block_;
};

}  // namespace ivbandit::detail
