// What the bindings of inference share.
#pragma once

#include "convert.hpp"
#include "ivbandit/base/estimate.hpp"
#include "named.hpp"

namespace ivbandit::bindings {

inline std::vector<Span<Index>> levels_of(py::handle factors) {
  std::vector<Span<Index>> result;
  for (const py::handle factor : factors) result.push_back(span<Index>(factor));
  return result;
}

inline py::object named_estimate(const detail::Estimate& found) {
  return named("estimate"_a = found.estimate, "low"_a = found.low, "high"_a = found.high);
}

}  // namespace ivbandit::bindings
