// What a policy's options say about how it learns.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "ivbandit/data/roles.hpp"
#include "ivbandit/kernels/default_kernel.hpp"
#include "ivbandit/model/confidence.hpp"
#include "ivbandit/model/priors.hpp"
#include "ivbandit/model/response.hpp"

namespace ivbandit {

// What a policy maximises: the mean reward of making a choice, given all that is seen, or f.
enum class Target : std::uint8_t { kReward, kStructural };

namespace detail {

// For a kernel that is fitted to whole rounds, at the end of each epoch.
struct ConfoundingSettings {
  // Without instruments, the arm taken passes for the arm chosen, and logs are trusted.
  bool uses_instruments = true;
  Confounding confounding = Confounding::kContext;
  std::optional<std::vector<Index>> exogenous;  // Sorted, and each column once.
  std::optional<Kernel> dual_kernel;
  bool may_link = false;  // Whether f may have a link other than the identity.

  bool by_arm() const { return confounding == Confounding::kArm; }

  Roles roles_for(const Layout& layout) const {
    Roles roles(layout, confounding, exogenous);
    if (!uses_instruments) roles.confounded_arms = roles.confounded_context = false;
    return roles;
  }
};

// The prior of [level, beta]. The level multiplies a feature of the size `constant`.
struct Prior {
  double constant = 1;
  Variance level = kPriors.level;
  Variance amplitude = kPriors.amplitude;
};

// For a kernel whose posterior follows each reward, on features that grow.
struct LikelihoodSettings {
  Family family;
  double offset = 0;  // A known part of every score.
  // Whether rewards are measured from their running mean and, if Gaussian, in deviations.
  bool own_units = false;
  Prior prior = {};
  std::optional<theory::Bounds> certificate = {};  // It needs a given kernel.
  Certification certification = Certification::kPublished;
};

// What a learner needs of a policy's input, beyond its shapes.
struct Needs {
  Largest largest;
  bool instruments_by_arm = false;
  bool reads_pairs = false;  // Whether it learns from what records hold beyond their columns.
};

struct LearnerSettings {
  std::optional<Kernel> kernel;  // Empty: the default kernel.
  Index rank = 0;                // The most landmarks.
  double half_life = kInfinity;
  std::variant<ConfoundingSettings, LikelihoodSettings> of_kernel;
  bool prefers_tensor =
      false;  // Whether tensor features take the kernel's place wherever they can.
  std::optional<Family> family = {};      // If one is given, it limits the rewards,
  std::optional<Response> response = {};  // and tensor features have this response.
  Target target = Target::kReward;
  bool guarded = false;  // Whether wild rewards are held back, and a record of each arm is kept.

  bool notices_change = false;  // If so, the half-life is whatever the rewards have called for.

  // Null unless those are the kernel's settings.
  const ConfoundingSettings* confounding() const {
    return std::get_if<ConfoundingSettings>(&of_kernel);
  }
  bool uses_instruments() const {
    return confounding() != nullptr && confounding()->uses_instruments;
  }

  // The share of its weight that a reward keeps when another arrives.
  double retention() const { return std::exp2(-1 / half_life); }

  Needs needs() const;

  // Each throws for what these settings cannot take, whichever plan runs.
  void check_inputs(const Layout& layout) const;
  void check_instruments(const Layout& layout, Index arms) const;
  void check_reward(double reward) const;
};

}  // namespace detail
}  // namespace ivbandit
