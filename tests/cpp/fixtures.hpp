#pragma once

#include "check.hpp"
#include "ivbandit/ivbandit.hpp"

using namespace ivbandit;

inline RowMatrix normals(Index rows, Index cols, std::uint64_t seed) {
  Random random(seed);
  return detail::drawn(rows, cols, [&] { return random.normal(); });
}

inline bool close(const Matrix& a, const Matrix& b, double tolerance) {
  return a.rows() == b.rows() && a.cols() == b.cols() && (a - b).norm() <= tolerance * b.norm();
}
