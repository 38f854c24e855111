// CountLearner and RecordForecast, in lanes.

class Counts {
 public:
  explicit Counts(const Recipe& recipe)
      : K_(recipe.arms),
        optimism_(std::get_if<Optimism>(&recipe.explorer)),
        means_(K_), counts_(K_), per_root_counts_(K_), draws_(K_) {}

  void assign(const Turn& turn, Real* probabilities) {
    if (optimism_ == nullptr) return sample(turn, probabilities);
    const Index K = K_;
    const double radius = radius_by_count(optimism_->width.value_or(0), static_cast<double>(turn.id()));
    for (Index a = 0; a < K; ++a)
      probabilities[a] = bound_by_count(means_[a], counts_[a], per_root_counts_[a], radius);
    share_among_highest(probabilities, K);
    const double epsilon = optimism_->epsilon;
    for (Index a = 0; a < K && epsilon > 0; ++a) probabilities[a] = dithered(probabilities[a], epsilon, K);
  }

  Real learn(const Turn& turn, Real arm, Real reward) {
    const Index K = K_;
    if (optimism_ == nullptr) reward = trials(turn);
    const Real expected = of_arm(means_.data(), K, 1, arm);
    const Real count = of_arm(counts_.data(), K, 1, arm) + 1.0;
    const Real mean = expected + (reward - expected) / count;
    const Real per_root_count = 1.0 / root_of(count);
    Real place{};
    for (Index a = 0; a < K; ++a, place += 1.0) {
      means_[a] = arm == place ? mean : means_[a];
      counts_[a] = arm == place ? count : counts_[a];
      per_root_counts_[a] = arm == place ? per_root_count : per_root_counts_[a];
    }
    return expected;
  }

 private:
  // A gamma draw is rejected at random, so each lane makes its own.
  void sample(const Turn& turn, Real* probabilities) {
    for (Index l = 0; l < turn.block.runs; ++l) {
      Random random = turn.stream(l);
      for (Index a = 0; a < K_; ++a) draws_(a, l) = draw_success_rate(means_(a, l), counts_(a, l), random);
    }
    write_wins(draws_.data(), K_, probabilities);
  }

  Real trials(const Turn& turn) {
    const double* rewards = turn.block.rewards.data() + turn.i * kWidth;
    for (Index l = 0; l < turn.block.runs; ++l)
      draws_(0, l) = CountLearner::trial(CountLearner::trial_seed_of(turn.block.seeds[l]), turn.id(), rewards[l]);
    return draws_[0];
  }

  Index K_;
  const Optimism* optimism_;  // Null for Thompson sampling.
  Reals means_, counts_, per_root_counts_, draws_;
};
