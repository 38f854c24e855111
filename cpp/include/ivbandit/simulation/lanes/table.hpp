// What the code for an instruction set is given, and what it gives back.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "ivbandit/linalg/simd/loops.hpp"
#include "ivbandit/simulation/lanes/recipe.hpp"

namespace ivbandit::detail::lanes {

inline constexpr Index kWidest = simd::kCacheLine / sizeof(double);

// Rows of one number for each lane, which start at a cache line and at 0.
class Rows {
 public:
  Rows() = default;
  Rows(Index rows, Index width) : lines_((rows * width + kWidest - 1) / kWidest + 1) {}

  double* data() { return lines_.front().numbers.data(); }
  const double* data() const { return lines_.front().numbers.data(); }

 private:
  struct alignas(simd::kCacheLine) Line {
    std::array<double, kWidest> numbers;
  };

  std::vector<Line> lines_;
};

// n rounds of the runs in the first `runs` lanes. The other lanes hold zeros, and earn nothing.
struct Block {
  Index first_id = 0;
  Index n = 0;
  Index runs = 0;
  std::array<const Instance*, kWidest> instances{};
  std::array<Scenes, kWidest> scenes;
  std::array<std::uint64_t, kWidest> seeds{};  // Of the policies.
  // Shaped as in Rounds, with a row of lanes for each entry. Only models with features get them.
  Rows contexts, actions, instruments;
  Rows uniforms;                  // (n): each draws its round's arm.
  Rows arms, estimates, rewards;  // (n): the results.
};

// The policies of all lanes.
class Table {
 public:
  Table() = default;
  Table(const Table&) = delete;
  Table(Table&&) = delete;
  Table& operator=(const Table&) = delete;
  Table& operator=(Table&&) = delete;
  virtual ~Table() = default;

  virtual void play(Block& block) = 0;
};

// Of the instruction set that the loops use.
Index width();
std::unique_ptr<Table> make_table(const Recipe& recipe, Index horizon);

}  // namespace ivbandit::detail::lanes
