// A model is a list of blocks of coefficients, each with its own penalty, and the sources of
// evidence about them. solver.hpp fits it.
#pragma once

#include <optional>
#include <vector>

#include "ivbandit/linalg/packed_root.hpp"
#include "ivbandit/linalg/picks.hpp"
#include "ivbandit/model/priors.hpp"
#include "ivbandit/model/trust.hpp"

namespace ivbandit::detail {

struct TensorFeatures;

// Coefficients with the prior N(0, variance I).
struct Block {
  Variance variance;
  Picks coefficients;  // Their places in theta, or among each key's own if the block is keyed.
  bool keyed = false;
};

// What a fit says of one key's own coefficients, given theta.
struct KeyedFit {
  Vector mean;
  PackedRoot<float> root;
  Vector determined;  // The share of each that the key's rows determine.
};

struct ModelFit {
  Matrix mean;        // theta: (P, targets).
  Matrix root;        // Upper triangular, with covariance = root root'.
  Matrix covariance;  // Only if the model has tensor features.
  std::vector<KeyedFit> keyed;
  // For each block, the sum of its squared coefficients, and how many of them the data determine.
  Vector squares, degrees_of_freedom;
  double decrement = 0;   // The squared distance from a local source's point, in standard errors.
  bool converged = true;  // If not, this is the best that was found.

  void tally(Index block, double square, double determined) {
    squares[block] += square;
    degrees_of_freedom[block] += std::max(determined, 0.0);
  }
};

// What a model has learnt of its variances, for the next one of the same build to start from.
struct Variances {
  std::vector<double> priors;
  std::vector<double> noises;
};

struct Model {
  std::vector<Block> blocks;
  std::vector<Source> sources;
  std::optional<LocalSource> local;
  std::vector<KeyedSource> keyed;
  const TensorFeatures* tensor = nullptr;  // It says how keys share theta.
  // If there is one, the last source is a log that the others can overrule.
  std::optional<Trust> trust;
  Index targets = 1;  // Columns of b. They share every variance.
  double unit = 1;    // The variances are multiples of its square.

  // Appends a block to theta.
  void append(Index coefficients, const Variance& variance) {
    blocks.push_back({variance, Picks().run(size(), coefficients)});
  }

  // Appends the blocks of standardised features, whose groups have these sizes.
  void append_groups(const std::vector<Index>& sizes);

  // Of theta, or of each key's own coefficients.
  Index size(bool of_keys = false) const;
  Vector prior_precision(bool of_keys = false) const;

  bool learns_variances() const;

  // The sum of normal / noise over the sources, or over so many of the first.
  Matrix information() const { return information(length(sources)); }
  Matrix information(Index first_sources) const;

  // Each variance, of a block or of a source's noise, takes one step towards the maximum of the
  // marginal likelihood.
  void update_variances(const ModelFit& fit, const Execution& execution);

  Variances variances() const;

  // Starts from the variances of an earlier model, if that had the same build.
  void resume(const Variances& earlier);
};

}  // namespace ivbandit::detail
