// Each arm's probability follows from how plausible it is that it is the best, in closed form.
#pragma once

#include "ivbandit/data/forecast.hpp"

namespace ivbandit::detail {

// The leader has weight 1, and so has an arm that ties with it. An arm z standard errors behind has
//
//   (variance / largest variance) / (1 + (z / width)^5)  +  caution share_of_prior^2 / (1 + z)
//
// The first part is like Thompson sampling, tilted towards the arms that would teach the most. The
// second guards against a prior scale that a few alike arms have set far too low: it keeps coming
// back to arms that only the prior rules out. Both are bolder the fewer degrees of freedom d that
// scale was estimated from. The numbers were tuned on seeds that no reported figure uses.
struct Plausibility {
  // width = settled_width (1 + widening / d), as Student's tails are wider than the normal's.
  double settled_width = 0.6;
  double widening = 2;
  // caution = first_caution / (d (1 + d / fading)), so that it is gone in a model of many features.
  double first_caution = 12;
  double fading = 40;
  // An arm this many standard errors behind gets no probability, which makes most late rounds
  // certain and cheap to learn from.
  double hopeless = 40;

  void operator()(Forecast& forecast, double* out) const;
};

}  // namespace ivbandit::detail
