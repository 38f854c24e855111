// Sums on their way between the processes of one fit. Both ends run the same build, so these bytes
// have no version, and are never kept.
#pragma once

#include <string>

#include "ivbandit/inference/linear_iv.hpp"
#include "ivbandit/saving/saving.hpp"

namespace ivbandit::detail {

template <>
struct Stored<LogShare> {
  static void transfer(Archive& archive, LogShare& share) {
    RewardTally& rewards = share.rewards;
    archive("suits_pilot", share.suits_pilot)("met_wild_reward", share.met_wild_reward);
    archive("summary", rewards.summary)("range", rewards.range)("values", rewards.values.first);
    archive("signs", rewards.signs)("by_arm", share.by_arm)("trace", share.trace);
    archive("moments", share.of_kernel_model);
    archive("own", share.of_arm_model.own)("pooled", share.of_arm_model.pooled);
  }
};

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

template <typename Sums>
std::string sent(const Sums& sums) {
  Archive archive;
  archive.section("sums", 1, [&] { Stored<Sums>::transfer(archive, const_cast<Sums&>(sums)); });
  return encoded(archive.document());
}

template <typename Sums>
Sums received(std::string_view bytes, Sums blank) {
  Archive archive(decoded(bytes));
  archive.section("sums", 1, [&] { Stored<Sums>::transfer(archive, blank); });
  return blank;
}

}  // namespace ivbandit::detail
