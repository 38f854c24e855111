// How kernels and features are saved.
#pragma once

#include "ivbandit/kernels/default_kernel.hpp"
#include "ivbandit/saving/archive.hpp"

namespace ivbandit::detail {

template <>
struct Stored<Factor> {
  static void transfer(Archive& archive, Factor& factor) {
    archive.choice("shape", factor.shape, {"polynomial", "delta", "rbf", "matern"});
    archive("degree", factor.degree)("offset", factor.offset)("nu", factor.nu);
    archive("lengthscales", factor.lengthscales)("columns", factor.columns);
    archive.check(factor.degree >= 0 && factor.degree <= limits::kPolynomialDegree &&
                  factor.stationary() != factor.lengthscales.empty());
    archive.check_below(factor.columns, limits::kRounds);
    for (const double value : factor.lengthscales) archive.check(value >= kShortestLengthscale);
  }
};

template <>
struct Stored<Term> {
  static void transfer(Archive& archive, Term& term) {
    archive("scale", term.scale)("factors", term.factors).check(!term.factors.empty());
  }
};

template <>
struct Stored<Kernel> {
  static void transfer(Archive& archive, Kernel& kernel) {
    archive("terms", kernel.terms_).check(!kernel.terms_.empty());
  }
};

// Feature j is scales[j], times feature parents[j] unless that is -1, times its next factors[j] of
// the listed columns.
template <>
struct Stored<MonomialFeatures> {
  static void transfer(Archive& archive, MonomialFeatures& monomials) {
    std::vector<Index> parents;
    std::vector<double> scales;
    std::vector<Index> factors;
    for (const auto& step : monomials.steps_) {
      parents.push_back(step.parent);
      scales.push_back(step.scale);
      factors.push_back(step.columns);
    }
    archive("parents", parents)("scales", scales)("factors", factors)("columns",
                                                                      monomials.columns_);
    archive("centre", monomials.centre_)("per_scale", monomials.per_scale_);
    if (!archive.loading()) return;
    archive.check(scales.size() == parents.size() && factors.size() == parents.size() &&
                  monomials.centre_.size() == monomials.per_scale_.size());
    for (Index j = 0, first = 0; j < length(parents); first += factors[j++]) {
      archive.check(parents[j] < j && factors[j] >= 0 &&
                    factors[j] <= length(monomials.columns_) - first);
      monomials.steps_.push_back({parents[j], scales[j], first, factors[j]});
    }
  }

  static void check_reads(const Archive& archive, const MonomialFeatures& monomials,
                          Index columns) {
    archive.check_below(monomials.columns_, columns);
    archive.check(monomials.centre_.size() == 0 || monomials.centre_.size() == columns);
  }
};

template <>
struct Stored<ExactFeatures> {
  static void transfer(Archive& archive, ExactFeatures& part) {
    archive("monomials", part.monomials_)("key", part.key_)("categories", part.categories_);
    archive.check(part.has_categories() || part.categories_.size() == 1);
    for (const auto& category : part.categories_)
      archive.check(category.size() == part.key_.size());
  }

  static void check_reads(const Archive& archive, const ExactFeatures& part, Index columns) {
    Stored<MonomialFeatures>::check_reads(archive, part.monomials_, columns);
    archive.check_below(part.key_, columns);
  }
};

// The triangle defines the features. Factoring the landmarks' Gram matrix again would round
// differently, and might fail.
template <>
struct Stored<Landmarks> {
  static void transfer(Archive& archive, Landmarks& landmarks) {
    archive("kernel", landmarks.kernel)("points", landmarks.points)("triangle", landmarks.triangle);
    if (landmarks.triangle.rows() + landmarks.triangle.cols() > 0)
      archive.check_shape(landmarks.triangle, landmarks.size(), landmarks.size());
    if (archive.loading()) landmarks.kernel.check(landmarks.points.cols());
  }
};

template <>
struct Stored<FeatureMap> {
  static void transfer(Archive& archive, FeatureMap& map) {
    archive("exact", map.exact_)("landmarks", map.landmarks_);
  }
};

// That a loaded map can read points with this many columns.
inline void check_reads(const Archive& archive, const FeatureMap& map, Index columns) {
  for (const auto& part : map.exact_parts())
    Stored<ExactFeatures>::check_reads(archive, part, columns);
  archive.check(!map.landmarks() || map.landmarks()->points.cols() == columns);
}

// The same for features that a learner may go on to change. Sums need them to be standardised.
inline void check_learnable(const Archive& archive, const FeaturesPtr& features, Index columns,
                            bool standardised) {
  archive.check(features != nullptr);
  const auto& landmarks = features->map().landmarks();
  check_reads(archive, features->map(), columns);
  archive.check(!landmarks || landmarks->triangle.rows() == landmarks->size());
  archive.check(features->unit().size() == (standardised ? features->size() : 0));
}

template <>
struct Stored<Features> {
  static void transfer(Archive& archive, Features& features) {
    archive("map", features.map_)("groups", features.groups_)("centre", features.centre_);
    archive("unit", features.unit_)("usual_residual", features.usual_residual_);
    const auto& groups = features.groups_;
    archive.check_below(groups, features.size() + 1);
    archive.check(!groups.empty() &&
                  std::accumulate(groups.begin(), groups.end(), Index{0}) == features.size());
    archive.check(features.centre_.size() == features.unit_.size() &&
                  (!features.standardised() || features.unit_.size() == features.size()));
  }

  // The features that the other sections refer to. It is read before them, and written after.
  static void section(Archive& archive) {
    archive.section("features", 1, [&] {
      std::vector<Features> list;
      for (const FeaturesPtr& features : archive.shared_features()) list.push_back(*features);
      archive("list", list);
      for (Index i = 0; i < length(list) && archive.loading(); ++i)
        archive.shared_features().push_back(shared(std::move(list[i])));
    });
  }
};

template <>
struct Stored<KernelFunction> {
  static void transfer(Archive& archive, KernelFunction& function) {
    archive("features", function.features_)("coefficients", function.coefficients_);
    archive("intercept", function.intercept_);
    archive.check(function.coefficients_.size() == function.features_.size());
  }
};

template <>
struct Stored<DefaultKernel> {
  static void transfer(Archive& archive, DefaultKernel& kernel) {
    archive("centre", kernel.scales.centre)("scale", kernel.scales.scale);
    archive("log_lengths", kernel.log_lengths)("polynomial_parts", kernel.polynomial_parts);
    archive.count("context_columns", kernel.context_columns);
    const Index columns = kernel.log_lengths.size();
    archive.if_present("columns", static_cast<std::vector<Index>&>(kernel.columns),
                       !kernel.columns.empty());
    archive.check_below(kernel.columns, columns);
    archive.check(kernel.scales.centre.size() == columns && kernel.scales.scale.size() == columns &&
                  kernel.context_columns <= columns);
  }
};

inline void check_reads(const Archive& archive, const DefaultKernel& kernel, Index columns) {
  archive.check(kernel.log_lengths.size() == 0 || kernel.log_lengths.size() == columns);
}

}  // namespace ivbandit::detail
