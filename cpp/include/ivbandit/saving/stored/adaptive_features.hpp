// How tensor features are saved.
#pragma once

#include "ivbandit/model/tensor_features.hpp"
#include "ivbandit/saving/archive.hpp"

namespace ivbandit::detail {

template <>
struct Stored<RobustColumn> {
  static void transfer(Archive& archive, RobustColumn& column) {
    archive("index", column.index)("low", column.low)("high", column.high);
    archive("centre", column.centre)("per_scale", column.per_scale);
    archive("knots", column.knots)("ranks", column.ranks)("logarithmic", column.logarithmic);
    archive.check(column.low <= column.high && column.knots.size() > 1 &&
                  column.knots.size() == column.ranks.size());
  }
};

template <>
struct Stored<AdaptiveFeatures> {
  static void transfer(Archive& archive, AdaptiveFeatures& features) {
    RobustColumns& columns = features.columns_;
    archive("dense", columns.dense)("levels", columns.levels)("constants", columns.constants);
    archive("constant_values", columns.constant_values)("fixed", columns.fixed);
    archive.check(columns.constants.size() == columns.constant_values.size());
    if (columns.dense.empty()) return;
    Landmarks& landmarks = features.landmarks_;
    archive("stretches", features.stretches_)("metric", features.metric_);
    archive("linear", features.linear_).count("multiplied", features.multiplied_);
    archive("landmarks", landmarks.points)("triangle", landmarks.triangle);
    archive.count("most_landmarks", features.most_landmarks_);
    archive("usual_residual", features.usual_residual_)("centre", features.centre_);
    archive("unit", features.unit_)("mean_squares", features.mean_squares_);
    if (!archive.loading()) return;

    const Index p = length(columns.dense);
    archive.check(features.stretches_.size() == p && length(features.linear_) <= p &&
                  features.multiplied_ <= length(features.linear_));
    archive.check_below(features.linear_, p);
    if (features.metric_.size() > 0) archive.check_shape(features.metric_, p, p);
    archive.check(landmarks.size() == 0 || landmarks.points.cols() == p);
    archive.check_shape(landmarks.triangle, landmarks.size(), landmarks.size());
    features.finish();
    for (const Vector* each : {&features.centre_, &features.unit_, &features.mean_squares_})
      archive.check(each->size() == features.size());
  }

  static void check_reads(const Archive& archive, const AdaptiveFeatures& features, Index columns) {
    const RobustColumns& read = features.columns_;
    const auto is_sound = [&](Index column) {
      return is_keyed(column) ? read.fixed == columns : column >= 0 && column < columns;
    };
    for (const RobustColumn& column : read.dense) archive.check(is_sound(column.index));
    archive.check_below(read.levels, columns);
    archive.check(std::all_of(read.constants.begin(), read.constants.end(), is_sound) &&
                  (read.fixed < 0 || read.fixed == columns));
  }
};

template <>
struct Stored<TensorFeatures> {
  static void transfer(Archive& archive, TensorFeatures& features) {
    archive("context", features.context)("action", features.action);
    archive("context_of", features.context_of)("action_of", features.action_of);
    archive("lowest_dose", features.doses.low)("highest_dose", features.doses.high);
    archive.check_below(features.context_of, features.context.size());
    archive.check_below(features.action_of, features.action.size());
    archive.check(features.pairs() > 0 && length(features.action_of) == features.pairs() &&
                  std::is_sorted(features.action_of.begin(), features.action_of.end()));
    archive.check(features.reads_actions() || features.pairs() == features.size());
  }
};

}  // namespace ivbandit::detail
