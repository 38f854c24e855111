// Which blocks of a model over tensor features are on, and which columns they read.
#pragma once

#include "ivbandit/model/marginal_likelihood.hpp"
#include "ivbandit/model/tensor_features.hpp"

namespace ivbandit::detail {

struct Switches {
  // Of each block's usual prior variance. At 0 the block is off, and features that no block reads
  // are no longer made.
  Vector multiples = Vector::Ones(TensorBlocks::kCount);
  std::vector<Index> idle_columns;  // Of the context, in rising order.

  bool are_all_on() const { return (multiples.array() > 0).all() && idle_columns.empty(); }
  void turn_blocks_on() { multiples = (multiples.array() == 0).select(1, multiples); }

  // That leaves the kernel a few dozen landmarks, which is enough for a trial.
  void turn_fine_band_off();

  // Gives the blocks another trial, since residuals have shown structure in these columns. If just
  // a
  // few have ever shown a use, the others stay idle. It returns whether anything has changed.
  bool revive(const std::vector<Index>& shown, const AdaptiveFeatures& context);

  // The finest group of the context's features that some block reads, and that of the action's.
  AdaptiveFeatures::Group finest_of_context() const;
  AdaptiveFeatures::Group finest_of_action() const;
  // Whether some of these features are read by no block.
  bool have_no_use_for(const TensorFeatures& features) const;

  // A kernel cannot be tried without a column. So if its slopes along most columns are tiny beside
  // those along the others, those are flat. They come in rising order.
  std::vector<Index> flat_columns(const Relevance& relevance) const;

  // Sets them by the marginal likelihood.  `usual` is the blocks' usual variances. It returns
  // whether the whole model is so far ahead that this need not be done again soon.
  bool set(const MarginalLikelihood& likelihood, const TensorFeatures& features, bool has_own_parts,
           const Vector& usual);
};

}  // namespace ivbandit::detail
