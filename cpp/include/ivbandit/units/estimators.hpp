// The bodies of DualIV and KernelGLM.
#pragma once

#include "ivbandit/regression/confidence-inl.hpp"
#include "ivbandit/regression/dual_iv-inl.hpp"
#include "ivbandit/regression/dual_iv_growth-inl.hpp"
#include "ivbandit/regression/error_model-inl.hpp"
#include "ivbandit/regression/fit_scores-inl.hpp"
#include "ivbandit/regression/iv/dense_solver-inl.hpp"
#include "ivbandit/regression/iv/design-inl.hpp"
#include "ivbandit/regression/iv/feature_solver-inl.hpp"
#include "ivbandit/regression/iv/first_stage_view-inl.hpp"
#include "ivbandit/regression/iv/input_map-inl.hpp"
#include "ivbandit/regression/iv/jackknife-inl.hpp"
#include "ivbandit/regression/iv/sandwich-inl.hpp"
#include "ivbandit/regression/iv/second_stage-inl.hpp"
#include "ivbandit/regression/iv/solvers-inl.hpp"
#include "ivbandit/regression/kernel_glm-inl.hpp"
