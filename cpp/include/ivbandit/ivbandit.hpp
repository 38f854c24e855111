// Everything that ivbandit offers to C++.
#pragma once

#include "ivbandit/envs/confounded.hpp"
#include "ivbandit/envs/labelled.hpp"
#include "ivbandit/envs/random_function.hpp"
#include "ivbandit/explore/igw.hpp"
#include "ivbandit/kernels/feature_map.hpp"
#include "ivbandit/logs/linear_iv.hpp"
#include "ivbandit/logs/off_policy.hpp"
#include "ivbandit/policies/divels.hpp"
#include "ivbandit/policies/iv_bandit.hpp"
#include "ivbandit/policies/uniform.hpp"
#include "ivbandit/regression/dual_iv.hpp"
#include "ivbandit/saving/saving.hpp"
#include "ivbandit/simulation/simulation.hpp"
