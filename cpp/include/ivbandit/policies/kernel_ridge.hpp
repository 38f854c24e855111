// The classical policies over kernel ridge regression. They trust their data, confounded or not.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "ivbandit/policies/glm/glm_policy.hpp"

namespace ivbandit {

struct KernelUCBOptions : PolicyOptions {
  // Used as given, on the raw rewards. Empty: one is chosen from the data, and rewards are
  // standardised.
  std::optional<Kernel> kernel;
  double width = 3;
  double ridge = 1;
  Index rank = 512;  // The most landmarks for a kernel of infinite rank.

  void serialize(detail::Archive& archive) {
    PolicyOptions::serialize(archive);
    archive(kernel, width, ridge, rank);
  }
};

// The same, but that the width is 1 by default.
struct KernelTSOptions : KernelUCBOptions {
  KernelTSOptions() { width = 1; }
};

namespace detail {

inline OnlineSettings ridge_model(const KernelUCBOptions& options) {
  require_non_negative(options.width, "width");
  const bool given = options.kernel.has_value();
  return {options.kernel,
          Family(FamilyKind::kGaussian),
          options.ridge,
          given ? 0.0 : 3.0,
          0,
          !given,
          false,
          options.rank};
}

}  // namespace detail

// Plays the highest  prediction + width sqrt(phi' (Phi' Phi + ridge I)^-1 phi).
// With a kernel of finite rank this is LinUCB.
class KernelUCB final : public detail::GLMPolicy {
 public:
  explicit KernelUCB(KernelUCBOptions options = {})
      : GLMPolicy(options, detail::ridge_model(options)), options_(std::move(options)) {}

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<KernelUCB>(options_, seed);
  }

  const KernelUCBOptions& options() const override { return options_; }

 protected:
  void pick(const Rounds& round, double* out) override {
    pick_optimistic(round, options_.width, out);
  }

 private:
  KernelUCBOptions options_;
};

// Thompson sampling, with the posterior's deviations multiplied by `width`. Each arm's probability
// is its share of wins in kSamples draws. The arm is then drawn from those shares, so they are the
// true probabilities of this decision, and the arm has exactly Thompson's distribution.
class KernelTS final : public detail::GLMPolicy {
 public:
  static constexpr Index kSamples = 64;

  explicit KernelTS(KernelTSOptions options = {})
      : GLMPolicy(options, detail::ridge_model(options)),
        options_(std::move(options)),
        random_(detail::child_seed(options_.seed, 1)) {}

  std::unique_ptr<Policy> fresh(std::uint64_t seed) const override {
    return reseeded<KernelTS>(options_, seed);
  }

  const KernelTSOptions& options() const override { return options_; }

 protected:
  void serialize_state(detail::Archive& archive, const detail::Layout& layout) override {
    GLMPolicy::serialize_state(archive, layout);
    archive(random_);
  }

  void pick(const Rounds& round, double* out) override {
    const detail::Belief& belief = model().belief();
    const auto root = arms_root();
    auto normals = normals_.matrix(root.cols(), kSamples);
    for (Index k = 0; k < kSamples; ++k)
      std::generate_n(normals.col(k).data(), normals.rows(), [&] { return random_.normal(); });
    auto draws = draws_.matrix(round.arms, kSamples);
    draws.setZero();
    detail::add_product(root, normals, draws);
    auto unexplained = work_.vector(round.arms);
    unexplained = (model().residuals() / model().ridge()).cwiseSqrt();
    for (Index k = 0; k < kSamples; ++k) {
      for (Index a = 0; a < round.arms; ++a) {
        const double error =
            draws(a, k) + (unexplained[a] > 1e-6 ? unexplained[a] * random_.normal() : 0);
        draws(a, k) =
            model().offset() + belief.scores()[a] + options_.width * model().unit() * error;
      }
      round.apply_values(0, draws.col(k).data());
    }
    detail::share_of_wins(draws, out);
  }

 private:
  // A root of the arms' joint covariance F A F', by way of whichever is smaller: arms or features.
  detail::Scratch::Block arms_root() {
    const Matrix& F = model().belief().features();
    auto A = covariance_.matrix(F.cols(), F.cols());
    model().belief().write_covariance(A, work_);
    const bool by_arms = F.rows() < F.cols();
    if (!by_arms) detail::factor_semidefinite(A);
    auto FA = products_.matrix(F.rows(), F.cols());
    FA.setZero();
    detail::add_product(F, A, FA);
    if (!by_arms) return FA;
    auto joint = covariance_.matrix(F.rows(), F.rows());
    joint.setZero();
    detail::add_product_transposed(FA, F, joint);
    detail::factor_semidefinite(joint);
    return joint;
  }

  KernelTSOptions options_;
  detail::Random random_;
  detail::Scratch covariance_, products_, normals_, draws_, work_;
};

}  // namespace ivbandit
