// Finds the blocks that the marginal likelihood supports. It starts from a constant, and each more
// flexible kind of block must lead the best model so far.
#pragma once

#include "ivbandit/model/marginal_likelihood.hpp"
#include "ivbandit/model/tensor_features.hpp"
#include "ivbandit/model/tensor_tuning.hpp"

namespace ivbandit::detail {

// One way to set the switches, with the logarithm of its marginal likelihood.
struct SwitchTrial {
  Vector multiples;  // Of each block's usual variance,
  Vector factors;    // and of that of each feature of the context.
  double mass = -kInfinity;
};

// The blocks that read these groups of the context: the arms' own, and those that are shared with
// so many groups of the action.
Picks blocks_of_context(Index first, Index end, bool own, Index action_groups);

class SwitchSearch {
 public:
  // The blocks that follow neither the context nor the action's curves keep these multiples. All
  // that it is given must outlive it.
  SwitchSearch(const MarginalLikelihood& likelihood, const TensorFeatures& features,
               bool has_own_parts, const Vector& usual, const Vector& multiples);

  // Each turns its blocks on if they lead, or have yet to be refuted. They come in this order.
  void try_lines();
  void try_curves_of_action();
  void try_products();
  void try_kernel();

  const SwitchTrial& best() const { return best_; }
  // By how much a model with these multiples, and all columns, leads the best one.
  double lead_of(const Vector& multiples) const;

 private:
  struct Terms {
    TensorTuning::Trials trials;
    double doubted = 0;  // The multiple that must be refuted before the blocks go off.
    double cost = 0;     // What their features gain by chance.
    bool picks_columns = false;
  };

  Terms of_kernel(const AdaptiveFeatures& features) const;
  // Shared blocks are the plainer. An own block needs the shared one too, or it would be on
  // wherever that is. Where there are no own parts yet, they go together.
  void try_context(AdaptiveFeatures::Group first, AdaptiveFeatures::Group end, const Terms& terms);
  void weigh(SwitchTrial base, const Picks& blocks, const Terms& terms);

  SwitchTrial tried(Vector multiples, Vector factors) const;
  double mass_of(const Vector& multiples, const Vector& shared_factors,
                 const Vector& own_factors) const;
  // With these blocks on too, at the first of the multiples that the next does not improve on.
  SwitchTrial with(const SwitchTrial& base, const Picks& blocks,
                   const TensorTuning::Trials& multiples) const;
  // The linear columns are ranked by what each adds alone, and the first k share the variance of
  // all. Beforehand each set of k is as likely as any other, and all columns are the likeliest.
  SwitchTrial with_best_columns(const SwitchTrial& all) const;

  const MarginalLikelihood& likelihood_;
  const TensorFeatures& features_;
  bool has_own_parts_;
  const Vector& usual_;
  // Those that are on from the start. An action keeps its lines, since no effect of the context
  // could be found to depend on an action without features. A dose keeps its curves too.
  Index action_groups_;
  SwitchTrial best_;
};

}  // namespace ivbandit::detail
