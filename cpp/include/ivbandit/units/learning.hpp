// The bodies of `evidence/rows` and `learning`.
#pragma once

#include "ivbandit/evidence/rows/level_fit-inl.hpp"
#include "ivbandit/evidence/rows/log_sums-inl.hpp"
#include "ivbandit/evidence/rows/row_belief-inl.hpp"
#include "ivbandit/evidence/rows/row_design-inl.hpp"
#include "ivbandit/evidence/rows/row_evidence-inl.hpp"
#include "ivbandit/evidence/rows/row_expansion-inl.hpp"
#include "ivbandit/evidence/rows/row_record-inl.hpp"
#include "ivbandit/evidence/rows/row_refit-inl.hpp"
#include "ivbandit/evidence/rows/row_sums-inl.hpp"
#include "ivbandit/evidence/rows/tensor_choice-inl.hpp"
#include "ivbandit/learning/guarded_learners-inl.hpp"
#include "ivbandit/learning/learner-inl.hpp"
#include "ivbandit/learning/learners-inl.hpp"
#include "ivbandit/learning/plan-inl.hpp"
#include "ivbandit/learning/published_learner-inl.hpp"
#include "ivbandit/learning/two_stage_learner-inl.hpp"
