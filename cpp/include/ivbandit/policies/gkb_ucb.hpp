// GKB-UCB (Metelli, Drago and Mussi): optimism for rewards from an exponential family.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/policies/glm/glm_policy.hpp"

namespace ivbandit {

struct GKBUCBOptions : PolicyOptions {
  std::optional<Kernel> kernel;  // Empty: an RBF kernel with length scales from the data.
  FamilyKind family = FamilyKind::kBernoulli;
  std::optional<double> dispersion;  // Empty: 1, and Gaussian rewards are standardised.
  double width = 2;
  std::optional<double> ridge;  // Empty: from the data, or 1 when certified.
  std::optional<double>
      intercept;      // The size of a constant feature. Empty: 3, or 0 when certified.
  double offset = 0;  // A known part of every score.
  Index rank = 512;   // The most landmarks for a kernel of infinite rank.

  // The published confidence set in place of `width`. It needs a bound on the RKHS norm of f.
  bool certified = false;
  double norm_bound = 1;
  double delta = 0.05;

  void serialize(detail::Archive& archive) {
    PolicyOptions::serialize(archive);
    archive.choice(family, FamilyKind::kGamma);
    archive(kernel, dispersion, width, ridge, intercept, offset, rank, certified, norm_bound,
            delta);
  }
};

// Plays the highest  score + width sigma.  theory::certified_width gives the width when certified.
class GKBUCB final : public detail::GLMPolicy {
 public:
  explicit GKBUCB(GKBUCBOptions options = {})
      : GLMPolicy(options, model_for(options)), options_(std::move(options)) {}

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<GKBUCB>(options_, seed);
  }

  // The number of standard errors that the last decision added to each score.
  double width() const { return options_.certified ? certified_width_ : options_.width; }

  const GKBUCBOptions& options() const override { return options_; }

 protected:
  void serialize_state(detail::Archive& archive, const detail::Layout& layout) override {
    GLMPolicy::serialize_state(archive, layout);
    archive(kernel_bound_, certified_width_, certified_refits_);
  }

  void check_round(const Rounds& /*rounds*/) const override {
    detail::require(
        !options_.certified || model().exact(),
        "certified mode has run out of room: it needs every distinct point played as a row, up to ",
        detail::TalliedRows::kCap,
        ", within the span of `rank` landmarks, and small enough beside the ridge for fits to "
        "converge");
  }

  void pick(const Rounds& round, double* out) override {
    if (options_.certified) certify();
    pick_optimistic(round, width(), out);
  }

 private:
  static detail::OnlineSettings model_for(const GKBUCBOptions& options) {
    detail::require_non_negative(options.width, "width");
    const Family family(options.family, options.dispersion.value_or(1));
    if (!options.certified) {
      const bool own_units = family.is(FamilyKind::kGamma) ||
                             (family.is(FamilyKind::kGaussian) && !options.dispersion);
      const double intercept = options.intercept.value_or(3);
      return {options.kernel, family,         options.ridge,
              intercept,      options.offset, own_units && intercept > 0,
              false,          options.rank};
    }
    detail::require(family.is(FamilyKind::kBernoulli) || family.is(FamilyKind::kGaussian),
                    "certified mode takes Bernoulli and Gaussian rewards only: the noise of the "
                    "other families is not bounded");
    detail::require(family.is(FamilyKind::kBernoulli) ? family.dispersion() == 1
                                                      : options.dispersion.has_value(),
                    "certified mode needs the true dispersion: the variance of Gaussian rewards, "
                    "and 1 for Bernoulli ones");
    detail::require(options.kernel.has_value(),
                    "certified mode needs a kernel that is fixed in advance");
    theory::Bounds{options.ridge.value_or(1), options.delta, options.norm_bound}.check();
    return {options.kernel,
            family,
            options.ridge.value_or(1),
            options.intercept.value_or(0),
            options.offset,
            false,
            true,
            options.rank};
  }

  // The width that belongs to the last converged fit. K is the largest sqrt(k(x, x)) offered so
  // far.
  void certify() {
    const Matrix& offered = model().belief().features();
    const double bound =
        std::sqrt((offered.rowwise().squaredNorm() + model().residuals()).maxCoeff());
    if (model().refits() == certified_refits_ && bound <= kernel_bound_) return;
    certified_refits_ = model().refits();
    kernel_bound_ = std::max(kernel_bound_, bound * (1 + 1e-9));

    const auto& rows = model().rows();
    const Matrix F = model().dictionary()(Matrix(rows.points().matrix()));
    if (F.rows() > 0) kernel_bound_ = std::max(kernel_bound_, F.rowwise().norm().maxCoeff());
    const theory::Bounds bounds{model().ridge(),
                                options_.delta,
                                options_.norm_bound,
                                std::max(kernel_bound_, 1e-100),
                                1,
                                family().dispersion()};
    const double weight = theory::largest_weight(family(), options_.offset, bounds) / bounds.ridge;
    Matrix V = Matrix::Identity(F.cols(), F.cols());
    detail::add_lower_products((weight * rows.counts().vector()).cwiseSqrt().asDiagonal() * F, V);
    const Vector fit = detail::product(F, model().belief().theta());
    certified_width_ = theory::certified_width(
        family(), detail::log_determinant(detail::definite_root(V)), detail::total(rows.counts()),
        fit.size() > 0 ? fit.lpNorm<Eigen::Infinity>() : 0, bounds);
  }

  GKBUCBOptions options_;
  double kernel_bound_ = 0;
  double certified_width_ = kInfinity;
  Index certified_refits_ = -1;
};

}  // namespace ivbandit
