// CountLearner and RecordForecast, in lanes.

class Counts {
 public:
  explicit Counts(const Recipe& recipe)
      : K_(recipe.arms),
        optimism_(std::get_if<Optimism>(&recipe.explorer)),
        means_(K_),
        counts_(K_),
        derived_(2 * K_),
        worths_(K_) {
    for (Index j = 0; j < 2 * K_; ++j) derived_[j] = gamma_step(all(1));
  }

  EIGEN_ALWAYS_INLINE Real choose(const Turn& turn, Real uniform) {
    const Index K = K_;
    Real* const worths = worths_.data();
    if (optimism_ == nullptr) return winner_of(sample(turn), K, uniform);
    const double radius =
        radius_by_count(optimism_->width.value_or(0), static_cast<double>(turn.id));
    for (Index a = 0; a < K; ++a)
      worths[a] = bound_by_count(means_[a], counts_[a], derived_[a], radius);
    const double epsilon = optimism_->epsilon;
    if (epsilon == 0) return most_hopeful(worths, K, uniform);
    share_among_highest(worths, K);
    for (Index a = 0; a < K; ++a) worths[a] = dithered(worths[a], epsilon, K);
    return arm_at(worths, K, uniform);
  }

  EIGEN_ALWAYS_INLINE Real learn(const Turn& turn, Real arm, Real reward) {
    const Real between = reward * (1.0 - reward);
    if (optimism_ == nullptr && any_below(Real{}, between * between)) reward = trials(turn, reward);
    const Real expected = of_arm(means_.data(), K_, 1, arm);
    const Real count = of_arm(counts_.data(), K_, 1, arm) + 1.0;
    const Real mean = expected + (reward - expected) / count;
    set_of_arm(means_.data(), K_, arm, mean);
    set_of_arm(counts_.data(), K_, arm, count);
    if (optimism_ != nullptr) {
      set_of_arm(derived_.data(), K_, arm, 1.0 / root_of(count));
    } else {
      const Pair<Real> shapes = beta_shapes(mean, count);
      set_of_arm(derived_.data(), K_, arm, gamma_step(shapes.first));
      set_of_arm(derived_.data() + K_, K_, arm, gamma_step(shapes.second));
    }
    return expected;
  }

 private:
  static EIGEN_ALWAYS_INLINE void set_of_arm(Real* values, Index K, Real arm, Real value) {
    Real place{};
    for (Index a = 0; a < K; ++a, place += 1.0) values[a] = arm == place ? value : values[a];
  }

  // As success_rate_at.
  const Real* sample(const Turn& turn) {
    const Bits seed = turn.seed();
    for (Index a = 0; a < K_; ++a) {
      const Pair<Real> shapes = beta_shapes(means_[a], counts_[a]);
      const auto tries = try_beta(shapes, {derived_[a], derived_[K_ + a]}, seed, kPlacesABeta * a);
      const Real first = settled(tries.first, shapes.first);
      worths_[a] = first / (first + settled(tries.second, shapes.second));
    }
    return worths_.data();
  }

  static EIGEN_ALWAYS_INLINE Real settled(const GammaTry<Real>& attempt, Real shape) {
    if (!any_below(attempt.margin, all(std::numeric_limits<double>::min()))) return attempt.value;
    GammaTry<Real> each = attempt;
    for (Index l = 0; l < kWidth; ++l) {
      if (lane_of(each.margin, l) > 0) continue;
      const detail::GammaTry<double> own{lane_of(each.normal, l), lane_of(each.uniform, l),
                                         lane_of(each.value, l), 0};
      set_lane(each.value, l, settled_gamma(own, lane_of(shape, l)));
    }
    return each.value;
  }

  static Real trials(const Turn& turn, Real rewards) {
    Real successes{};
    for (Index l = 0; l < turn.seats.count; ++l) {
      const std::uint64_t seed = CountLearner::trial_seed_of(turn.seats.runs[l].policy_seed);
      set_lane(successes, l, CountLearner::trial(seed, turn.id, lane_of(rewards, l)));
    }
    return successes;
  }

  Index K_;
  const Optimism* optimism_;  // Null for Thompson sampling.
  Reals means_, counts_;
  Reals derived_;  // For each arm 1 / sqrt(count), or the gamma steps of its two shapes: (2, K).
  Reals worths_;
};
