// Worlds whose rounds are a short formula, which lanes can draw for many runs at once.
#pragma once

#include <cmath>
#include <variant>
#include <vector>

#include "ivbandit/base/random.hpp"

namespace ivbandit::detail {

// confounded.hpp, traps.hpp and arms.hpp say what these are. Their namespace holds no function, so
// that each instruction set finds only its own.
namespace formulas {

struct Context {
  Index arms;
  double rho, noise;
};
struct CubicRound : Context {};     // Parameters: two slopes, and a level for each arm.
struct CrossingRound : Context {};  // M by rows, and then the actions by rows.
struct LinesRound {
  bool skips_mess = true;  // Whether it passes over the random numbers of the messy columns.
};
struct ClicksRound {  // The means.
  Index arms;
};

}  // namespace formulas

// An instance that has drawn no round yet.
struct FormulaState {
  std::variant<formulas::CubicRound, formulas::CrossingRound, formulas::LinesRound,
               formulas::ClicksRound>
      formula;
  std::vector<double> parameters;
  Random random;
};

#include "ivbandit/envs/formulas.inc"

}  // namespace ivbandit::detail
