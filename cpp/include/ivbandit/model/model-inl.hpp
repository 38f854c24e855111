#pragma once

#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/model/model.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Model::append_groups(const std::vector<Index>& sizes) {
  for (std::size_t g = 0; g < sizes.size(); ++g)
    append(sizes[g], g == 0 ? kPriors.first_group : kPriors.later_group);
}

IVBANDIT_INLINE Index Model::size(bool of_keys) const {
  Index total = 0;
  for (const Block& block : blocks)
    total += block.keyed == of_keys ? length(block.coefficients) : 0;
  return total;
}

IVBANDIT_INLINE Vector Model::prior_precision(bool of_keys) const {
  Vector result(size(of_keys));
  for (const Block& block : blocks) {
    if (block.keyed != of_keys) continue;
    for (const Index k : block.coefficients) result[k] = 1 / block.variance.value;
  }
  return result;
}

IVBANDIT_INLINE bool Model::learns_variances() const {
  return std::any_of(blocks.begin(), blocks.end(),
                     [](const Block& block) { return !block.variance.known; });
}

IVBANDIT_INLINE Matrix Model::information(Index first_sources) const {
  if (first_sources == 0) return zeros(size() + targets, size() + targets);
  Matrix total = (1 / sources[0].noise.value) * sources[0].normal;
  for (Index s = 1; s < first_sources; ++s)
    total += (1 / sources[s].noise.value) * sources[s].normal;
  return total;
}

IVBANDIT_INLINE void Model::update_variances(const ModelFit& fit, const Execution& execution) {
  const Index P = size();
  const double per_target = 1 / (static_cast<double>(targets) * unit * unit);
  for (Index b = 0; b < length(blocks); ++b)
    blocks[b].variance.update(fit.squares[b] * per_target, fit.degrees_of_freedom[b]);

  Matrix contrast(P + targets, targets);  // [A b] contrast = A theta - b.
  contrast << fit.mean, -Matrix::Identity(targets, targets);
  Matrix covariance;
  for (Source& source : sources) {
    if (source.noise.known) continue;
    const bool plain = source.squares.size() == 0;
    if (plain && covariance.size() == 0) covariance = times_own_transpose(fit.root, execution);
    const Matrix& squares = plain ? source.normal : source.squares;
    const double residual = product(squares, contrast).cwiseProduct(contrast).sum();
    const double used =
        plain ? covariance.cwiseProduct(squares.topLeftCorner(P, P)).sum() / source.noise.value
              : fit.degrees_of_freedom.sum();
    source.noise.update(residual * per_target, source.rows - used);
  }
}

IVBANDIT_INLINE Variances Model::variances() const {
  Variances result;
  for (const Block& block : blocks) result.priors.push_back(block.variance.value);
  for (const Source& source : sources) result.noises.push_back(source.noise.value);
  return result;
}

IVBANDIT_INLINE void Model::resume(const Variances& earlier) {
  if (earlier.priors.size() != blocks.size() || earlier.noises.size() != sources.size()) return;
  const auto carry = [](double from, Variance& to) { to.value = to.known ? to.value : from; };
  for (Index b = 0; b < length(blocks); ++b) carry(earlier.priors[b], blocks[b].variance);
  for (Index s = 0; s < length(sources); ++s) carry(earlier.noises[s], sources[s].noise);
}

}  // namespace ivbandit::detail
