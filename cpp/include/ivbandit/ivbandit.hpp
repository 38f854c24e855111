// Everything that ivbandit offers to C++. What is in a namespace `detail` may change at any time.
#pragma once

#include "ivbandit/envs/confounded.hpp"
#include "ivbandit/envs/labelled.hpp"
#include "ivbandit/envs/market.hpp"
#include "ivbandit/envs/random_function.hpp"
#include "ivbandit/envs/traps.hpp"
#include "ivbandit/estimators/dual_iv.hpp"
#include "ivbandit/estimators/kernel_glm.hpp"
#include "ivbandit/explore/igw.hpp"
#include "ivbandit/kernels/features.hpp"
#include "ivbandit/model/confidence.hpp"
#include "ivbandit/policies/divels.hpp"
#include "ivbandit/policies/gkb_ucb.hpp"
#include "ivbandit/policies/iv_bandit.hpp"
#include "ivbandit/policies/kernel_igw.hpp"
#include "ivbandit/policies/kernel_ridge.hpp"
#include "ivbandit/policies/uniform.hpp"
#include "ivbandit/saving/saving.hpp"
#include "ivbandit/simulation/simulation.hpp"

#if !defined(IVBANDIT_COMPILED)
#include "ivbandit/units/estimators.hpp"
#include "ivbandit/units/evidence.hpp"
#include "ivbandit/units/kernels.hpp"
#include "ivbandit/units/learning.hpp"
#include "ivbandit/units/linalg.hpp"
#include "ivbandit/units/model.hpp"
#include "ivbandit/units/policies.hpp"
#include "ivbandit/units/saving.hpp"
#include "ivbandit/units/simulation.hpp"
#endif
