// How links, trust in a log, and regressions under a link are saved.
#pragma once

#include "ivbandit/evidence/control/linked_stream.hpp"
#include "ivbandit/model/trust.hpp"
#include "ivbandit/saving/stored/features.hpp"
#include "ivbandit/saving/stored/rows.hpp"

namespace ivbandit::detail {

// A dispersion comes from the options, and is set already.
template <>
struct Stored<Response> {
  static void transfer(Archive& archive, Response& response) {
    FamilyKind kind = response.family.kind();
    archive.choice("family", kind, family_names())("power", response.power);
    archive("centre", response.centre)("scale", response.scale)("unit", response.unit);
    if (archive.loading()) response.family = Family(kind, response.family.dispersion());
    archive.check(response.power.value_or(0) >= 0 && response.power.value_or(0) <= 2);
  }
};

template <>
struct Stored<Trust> {
  static void transfer(Archive& archive, Trust& trust) {
    archive("share", trust.share)("drift", trust.drift).check(trust.drift >= 0);
  }
};

template <>
struct Stored<LinkedRegression> {
  static void transfer(Archive& archive, LinkedRegression& regression) {
    archive("features", regression.features)("response", regression.response);
    archive.check(regression.features != nullptr);
  }

  static void check(const Archive& archive, const LinkedRegression& regression,
                    const Matrix& information, Index columns) {
    check_learnable(archive, regression.features, columns, true);
    archive.check_shape(information, regression.features->size() + 2,
                        regression.features->size() + 2);
  }
};

template <>
struct Stored<LinkedStream> {
  static void transfer(Archive& archive, LinkedStream& stream) {
    archive("regression", stream.regression_)("information", stream.information_);
    archive("waiting", stream.waiting_);
  }

  static void check(const Archive& archive, const LinkedStream& stream, Index columns) {
    Stored<LinkedRegression>::check(archive, stream.regression_, stream.information_, columns);
    const Sample waiting = stream.waiting_.view();
    archive.check(waiting.X.cols() == columns && waiting.sample_weight.size() == waiting.size());
  }

  static void check(const Archive& archive, const LinkedStream& stream, const Sample& rows) {
    check(archive, stream, rows.X.cols());
    archive.check(stream.waiting_.view().Z.cols() == rows.Z.cols());
  }
};

}  // namespace ivbandit::detail
