#pragma once

#include <utility>

#include "ivbandit/policies/baselines.hpp"

namespace ivbandit {

IVBANDIT_INLINE Uniform::Uniform(PolicyOptions options) : PolicyOf(std::move(options)) {}

IVBANDIT_INLINE detail::Recipe Uniform::recipe(const PolicyOptions& /*options*/) { return {}; }

}  // namespace ivbandit
