// The sums of a linear fit, as shares.hpp sends them.
#pragma once

#include "ivbandit/inference/linear_iv.hpp"
#include "ivbandit/saving/shares.hpp"
#include "ivbandit/saving/stored/rows.hpp"

namespace ivbandit::detail {

template <>
struct Stored<LinearMoments> {
  static void transfer(Archive& archive, LinearMoments& sums) {
    LinearShape& shape = sums.shape_;
    require(sums.codes_.size() < 2, "the sums of two-way clusters cannot be sent");
    archive("controls", shape.controls)("instruments", shape.instruments);
    archive("treatments", shape.treatments)("absorbed", shape.absorbed);
    archive("moments", sums.moments_)("rows", sums.rows_)("codes", sums.codes_);
  }
};

template <>
struct Stored<RowUnits> {
  static void transfer(Archive& archive, RowUnits& units) {
    UnitSums& sums = units.sums_;
    archive("null", sums.meat.null)("first_stage", sums.meat.first_stage);
    archive("naive", sums.meat.naive)("others", sums.meat.others);
    archive("jackknife", sums.jackknife)("first_stage_noise", sums.first_stage_noise);
    archive("shares", sums.shares)("squared_shares", sums.squared_shares);
    archive("lone_leverage", units.lone_leverage_);
  }
};

template <>
struct Stored<ClusterUnits> {
  static void transfer(Archive& archive, ClusterUnits& units) {
    archive("sums", units.sums_)("grams", units.grams_)("seen", units.seen_);
  }
};

// It has been built from its first pass.
template <>
struct Stored<LinearIV> {
  static void transfer(Archive& archive, LinearIV& sums) {
    archive("rows", sums.rows_);
    if (!sums.ways_.empty()) archive("clusters", sums.ways_[0]);
  }
};

}  // namespace ivbandit::detail
