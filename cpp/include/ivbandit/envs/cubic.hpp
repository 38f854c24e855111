// The world of Gong and Zhang's experiment.
#pragma once

#include <memory>

#include "ivbandit/envs/world.hpp"

namespace ivbandit::envs {

// y = (alpha . [c, a] + 1)^3 + e,    c = rho z + (1 - rho) e
//
// z ~ U[0,1]^2; e is one normal number of variance 0.1, added to both coordinates of c.
// Drawn once: alpha ~ U[0,1]^4 and the actions ~ U[-2,2]^2.
class Cubic final : public Environment {
 public:
  explicit Cubic(Index arms = 4, double rho = 0.5) : arms_(arms), rho_(rho) {
    detail::require_between<Index>(arms, 1, limits::kArms, "n_arms");
    detail::require_between(rho, 0.0, 1.0, "rho");
  }

  std::unique_ptr<World> world(std::uint64_t seed) const override {
    return std::make_unique<Instance>(arms_, rho_, seed);
  }

 private:
  class Instance final : public World {
   public:
    Instance(Index arms, double rho, std::uint64_t seed)
        : random_(seed),
          rho_(rho),
          alpha_(detail::drawn(4, 1, [&] { return random_.uniform(); })),
          actions_(detail::drawn(arms, 2, [&] { return random_.uniform(-2, 2); })),
          action_terms_((alpha_[2] * actions_.col(0) + alpha_[3] * actions_.col(1)).array() + 1) {}

    void draw(Index n, Scenes& scenes) override {
      scenes.resize(n, actions_.rows(), 2, 2);
      scenes.actions = actions_;
      for (Index i = 0; i < n; ++i) {
        const double e = std::sqrt(0.1) * random_.normal();
        double context_term = 0;
        for (Index j = 0; j < 2; ++j) {
          scenes.instruments(i, j) = random_.uniform();
          scenes.contexts(i, j) = rho_ * scenes.instruments(i, j) + (1 - rho_) * e;
          context_term += alpha_[j] * scenes.contexts(i, j);
        }
        scenes.means.row(i) = (action_terms_.array() + context_term).cube();
        scenes.rewards.row(i) = scenes.means.row(i).array() + e;
      }
    }

   private:
    Random random_;
    double rho_;
    Vector alpha_;
    RowMatrix actions_;
    Vector action_terms_;
  };

  Index arms_;
  double rho_;
};

}  // namespace ivbandit::envs
