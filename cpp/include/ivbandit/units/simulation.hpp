// The bodies of `envs` and `simulation`.
#pragma once

#include "ivbandit/envs/arms-inl.hpp"
#include "ivbandit/envs/confounded-inl.hpp"
#include "ivbandit/envs/labelled-inl.hpp"
#include "ivbandit/envs/market-inl.hpp"
#include "ivbandit/envs/random_function-inl.hpp"
#include "ivbandit/envs/traps-inl.hpp"
#include "ivbandit/envs/world-inl.hpp"
#include "ivbandit/simulation/policy_player-inl.hpp"
#include "ivbandit/simulation/regret_bound-inl.hpp"
#include "ivbandit/simulation/simulation-inl.hpp"
#include "ivbandit/simulation/tally-inl.hpp"
