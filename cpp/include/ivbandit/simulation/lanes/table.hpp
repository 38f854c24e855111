// What the code for an instruction set is given.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "ivbandit/linalg/simd/loops.hpp"
#include "ivbandit/simulation/lanes/recipe.hpp"
#include "ivbandit/simulation/run.hpp"

namespace ivbandit::detail::lanes {

inline constexpr Index kWidest = simd::kCacheLine / sizeof(double);
inline constexpr Index kRoundsABlock = 32;  // Those of all lanes fit the first-level cache.

// Rows of one number for each lane, which start at a cache line and at 0.
class Rows {
 public:
  Rows(Index rows, Index width) : lines_((rows * width + kWidest - 1) / kWidest + 1) {}

  double* data() { return lines_.front().numbers.data(); }

 private:
  struct alignas(simd::kCacheLine) Line {
    std::array<double, kWidest> numbers;
  };

  std::vector<Line> lines_;
};

// The runs of the first `count` lanes. The other lanes play too, and are ignored.
struct Seats {
  Run* runs;
  Index count;
};

// The worlds and the policies of all lanes.
class Table {
 public:
  Table() = default;
  Table(const Table&) = delete;
  Table(Table&&) = delete;
  Table& operator=(const Table&) = delete;
  Table& operator=(Table&&) = delete;
  virtual ~Table() = default;

  // Plays at most kRoundsABlock rounds of the tallies' stretch, and adds them to the totals.
  // Returns the range of the rewards so far.
  virtual RewardRange play(Index rounds) = 0;
};

// Of the instruction set that the loops use.
Index width();
std::unique_ptr<Table> make_table(const Recipe& recipe, Seats seats);

}  // namespace ivbandit::detail::lanes
