// The bodies of `simulation/lanes`.
#pragma once

#include "ivbandit/simulation/lanes/recipe-inl.hpp"
#include "ivbandit/simulation/lanes/table-inl.hpp"
