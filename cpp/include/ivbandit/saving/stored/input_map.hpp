// How the map of DualIV's columns is saved.
#pragma once

#include "ivbandit/evidence/iv/input_map.hpp"
#include "ivbandit/saving/stored/adaptive_features.hpp"

namespace ivbandit::detail {

template <>
struct Stored<Warp> {
  static void transfer(Archive& archive, Warp& warp) {
    archive("origin", warp.origin)("width", warp.width);
  }
};

template <>
struct Stored<AdditiveRegression> {
  static void transfer(Archive& archive, AdditiveRegression& fit) {
    archive("columns", fit.columns_)("curved", fit.curved_)("pairs", fit.pairs_);
    archive("centre", fit.centre_)("coefficients", fit.coefficients_)("root", fit.root_);
    archive.check_below(fit.curved_, length(fit.columns_));
    archive.check_below(fit.pairs_, length(fit.columns_));
    archive.check_shape(fit.root_, fit.size(), fit.size());
    archive.check(fit.pairs_.size() % 2 == 0 && fit.centre_.size() == fit.size() &&
                  fit.coefficients_.rows() == fit.size());
  }

  static void check_reads(const Archive& archive, const AdditiveRegression& fit, Index columns) {
    for (const RobustColumn& column : fit.columns_)
      archive.check(column.index >= 0 && column.index < columns);
  }
};

template <>
struct Stored<InputMap> {
  static void transfer(Archive& archive, InputMap& map) {
    archive("warps", map.warps_)("controls", map.controls_)("summary", map.summary_);
  }

  static void check_reads(const Archive& archive, const InputMap& map, Index columns) {
    for (const auto& [column, warp] : map.warps_) archive.check(column >= 0 && column < columns);
    archive.check_below(map.controls_, columns);
    if (map.summary_)
      Stored<AdditiveRegression>::check_reads(archive, *map.summary_, length(map.controls_));
  }
};

}  // namespace ivbandit::detail
