// The bodies of `evidence`, but for those of `rows` and `iv`.
#pragma once

#include "ivbandit/evidence/control/control_function-inl.hpp"
#include "ivbandit/evidence/control/linked_regression-inl.hpp"
#include "ivbandit/evidence/control/linked_stream-inl.hpp"
#include "ivbandit/evidence/control/treatment_residuals-inl.hpp"
#include "ivbandit/evidence/moments-inl.hpp"
#include "ivbandit/evidence/points/certificate-inl.hpp"
#include "ivbandit/evidence/points/likelihood_certificate-inl.hpp"
#include "ivbandit/evidence/points/likelihood_evidence-inl.hpp"
#include "ivbandit/evidence/points/tallies-inl.hpp"
#include "ivbandit/evidence/rounds/log_evidence-inl.hpp"
#include "ivbandit/evidence/rounds/overidentification-inl.hpp"
#include "ivbandit/evidence/rounds/round_evidence-inl.hpp"
#include "ivbandit/evidence/rounds/round_rows-inl.hpp"
#include "ivbandit/evidence/rounds/round_sources-inl.hpp"
#include "ivbandit/evidence/rounds/round_sums-inl.hpp"
