// How the two regressions and their sums are saved.
#pragma once

#include "ivbandit/estimators/dual_iv.hpp"
#include "ivbandit/estimators/kernel_glm.hpp"
#include "ivbandit/saving/stored/input_map.hpp"
#include "ivbandit/saving/stored/links.hpp"
#include "ivbandit/saving/stored/rows.hpp"

namespace ivbandit::detail {

template <>
struct Stored<ControlTerms> {
  static void transfer(Archive& archive, ControlTerms& terms) {
    archive("weights", terms.weights)("offsets", terms.offsets);
    archive.check(terms.weights.cols() == terms.offsets.size() && terms.weights.cols() % 2 == 0);
  }
};

template <>
struct Stored<IVSettings> {
  static void transfer(Archive& archive, IVSettings& settings) {
    archive("kernel", settings.kernel)("dual_kernel", settings.dual_kernel);
    archive("lambda_dual", settings.lambda_dual)("lambda_primal", settings.lambda_primal);
  }
};

template <>
struct Stored<FeatureSolver> {
  static void transfer(Archive& archive, FeatureSolver& sums) {
    archive("primal", sums.primal_)("dual", sums.dual_)("controls", sums.controls_);
    archive("moments", sums.moments_);
  }

  // The sums of a tuned fit have the features of its design, which are stored once.
  static void transfer_tuned(Archive& archive, Design& design, FeatureSolver& sums,
                             const Sample& rows) {
    archive.record("design", [&] {
      archive("primal", design.primal)("default_kernel", design.default_kernel);
      archive("dual", design.first_stage.map)("dual_ridge", design.first_stage.ridge);
      archive("dual_lengthscales", design.first_stage.lengthscales)("controls", design.controls);
      archive.if_present("separable", design.separable);
    });
    archive("moments", sums.moments_);
    if (!archive.loading()) return;
    check_learnable(archive, design.primal, rows.X.cols(), true);
    check_reads(archive, design.default_kernel, rows.X.cols());
    sums.primal_ = design.primal->map();
    sums.dual_ = design.first_stage.map;
    sums.controls_ = design.controls;
    check(archive, sums, rows);
    archive.check(sums.moments_.leading() == sums.moments_.size());
  }

  // That loaded sums are whole, and can read rows like these.
  static void check(const Archive& archive, const FeatureSolver& sums, const Sample& rows) {
    check_reads(archive, sums.primal_, rows.X.cols());
    check_reads(archive, sums.dual_, rows.Z.cols());
    const Index duals = sums.dual_.size();
    const Index size = duals + sums.controls_.size() + sums.primal_.size() + 1;
    archive.check(sums.moments_.size() == size &&
                  (sums.moments_.leading() == duals || sums.moments_.leading() == size));
    archive.check(sums.controls_.size() == 0 ||
                  sums.controls_.weights.rows() == duals + rows.X.cols());
  }
};

inline void transfer_solver(Archive& archive, Solver& solver) {
  archive.choice("solver", solver, {"auto", "features", "dense", "low_rank"});
}

template <>
struct Stored<DualIVOptions> {
  static void transfer(Archive& archive, DualIVOptions& options) {
    Stored<IVSettings>::transfer(archive, options);
    archive.choice("dual", options.dual, {"instrument", "outcome_and_instrument"});
    transfer_solver(archive, options.solver);
    archive("rank", options.rank)("column_names", options.column_names);
    archive("instrument_names", options.instrument_names);
    archive.choice("family", options.family, family_names());
  }
};

template <>
struct Stored<DualIV> {
  static void sections(Archive& archive, DualIV& model) {
    archive.section("evidence", 1, [&] {
      archive("kept", model.kept_).count("designed_at", model.designed_at_);
      MomentEvidence& moments = model.moments_;
      transfer_solver(archive, moments.solver);
      if (model.kept_.seen() == 0) return;
      archive.if_present("signs", model.signs_).if_present("inputs", model.inputs_);
      const bool has_signs = model.signs_.count > 0;
      archive.if_present("identified", model.instruments_identify_)("linked", model.linked_);
      Stored<InputMap>::check_reads(archive, model.inputs_, model.columns());
      const auto mapped = model.inputs_(model.kept_.view());
      const Sample rows = mapped.view();
      if (archive.loading()) model.check_kernels(rows);
      if (model.linked_) Stored<LinkedStream>::check(archive, *model.linked_, rows);
      if (model.options_.all_given()) {
        archive("sums", moments.sums).check(moments.sums || model.kept_.complete());
        if (moments.sums) Stored<FeatureSolver>::check(archive, *moments.sums, rows);
      } else {
        if (archive.loading()) moments.sums.emplace();
        Stored<FeatureSolver>::transfer_tuned(archive, moments.design, *moments.sums, rows);
      }
      // A file without signs has its kept rows to tell them.
      for (Index i = 0; i < rows.size() && !has_signs; ++i)
        model.signs_.add(rows.y[i], rows.weight(i));
    });
    // A dense solve can take a minute, so its result is kept.
    archive.section("fit", 1, [&] {
      bool solved = model.solution_.has_value();
      archive("solved", solved);
      if (!solved) return;
      auto& [function, summary] = archive.loading() ? model.solution_.emplace() : *model.solution_;
      archive("function", function)("lambda_dual", summary.lambda_dual);
      archive("lambda_primal", summary.lambda_primal)("lengthscales", summary.lengthscales);
      archive("dual_lengthscales", summary.dual_lengthscales);
      transfer_solver(archive, summary.solver);
      check_reads(archive, function.features(), model.columns() + model.inputs_.added_columns());
    });
  }
};

template <>
struct Stored<KernelGLMOptions> {
  static void transfer(Archive& archive, KernelGLMOptions& options) {
    FamilyKind family = options.family.kind();
    double dispersion = options.family.dispersion();
    archive.choice("family", family, family_names())("dispersion", dispersion);
    archive("kernel", options.kernel)("ridge", options.ridge)("intercept", options.intercept);
    archive("rank", options.rank)("column_names", options.column_names);
    options.family = Family(family, dispersion);
  }
};

template <>
struct Stored<KernelGLM> {
  static void sections(Archive& archive, KernelGLM& model) {
    archive.section("fit", 1, [&] {
      archive.count("columns", model.columns_);
      if (model.columns_ == 0) return;
      ErrorModel& errors = model.errors_;
      archive("function", model.score_)("map", errors.map)("centre", errors.centre);
      archive("covariance", errors.covariance)("per_residual", errors.per_residual);
      check_reads(archive, model.score_.features(), model.columns_);
      check_reads(archive, errors.map, model.columns_);
      archive.check(errors.centre.size() == errors.map.size());
      archive.check_shape(errors.covariance, 1 + errors.map.size(), 1 + errors.map.size());
    });
  }
};

}  // namespace ivbandit::detail
