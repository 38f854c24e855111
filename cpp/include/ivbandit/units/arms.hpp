// The bodies of `regression/arms`.
#pragma once

#include "ivbandit/regression/arms/arm_design-inl.hpp"
#include "ivbandit/regression/arms/arm_evidence-inl.hpp"
#include "ivbandit/regression/arms/arm_feature_choice-inl.hpp"
#include "ivbandit/regression/arms/arm_features-inl.hpp"
#include "ivbandit/regression/arms/arm_fit-inl.hpp"
#include "ivbandit/regression/arms/arm_learner-inl.hpp"
#include "ivbandit/regression/arms/arm_posterior-inl.hpp"
#include "ivbandit/regression/arms/arm_reading-inl.hpp"
#include "ivbandit/regression/arms/arm_refit-inl.hpp"
#include "ivbandit/regression/arms/arm_sums-inl.hpp"
#include "ivbandit/regression/arms/level_fit-inl.hpp"
#include "ivbandit/regression/arms/link_choice-inl.hpp"
#include "ivbandit/regression/arms/log_sums-inl.hpp"
