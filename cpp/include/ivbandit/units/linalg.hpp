// The bodies of `base` and `linalg`.
#pragma once

#include "ivbandit/base/checks-inl.hpp"
#include "ivbandit/base/draws-inl.hpp"
#include "ivbandit/base/execution-inl.hpp"
#include "ivbandit/base/linkage-inl.hpp"
#include "ivbandit/base/steps-inl.hpp"
#include "ivbandit/base/types-inl.hpp"
#include "ivbandit/linalg/cholesky-inl.hpp"
#include "ivbandit/linalg/picks-inl.hpp"
#include "ivbandit/linalg/pivoted_cholesky-inl.hpp"
#include "ivbandit/linalg/products-inl.hpp"
#include "ivbandit/linalg/rank_one-inl.hpp"
#include "ivbandit/linalg/ridge-inl.hpp"
#include "ivbandit/linalg/simd/choice-inl.hpp"
#include "ivbandit/linalg/substitution-inl.hpp"
#include "ivbandit/linalg/symmetric_eigen-inl.hpp"
