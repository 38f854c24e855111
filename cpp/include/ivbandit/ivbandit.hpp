// Everything that ivbandit offers to C++.
#pragma once

#include "ivbandit/envs/cubic.hpp"
#include "ivbandit/explore/igw.hpp"
#include "ivbandit/kernels/feature_map.hpp"
#include "ivbandit/policies/divels.hpp"
#include "ivbandit/policies/uniform.hpp"
#include "ivbandit/regression/dual_iv.hpp"
#include "ivbandit/regression/linear_effects.hpp"
#include "ivbandit/simulation/simulation.hpp"
