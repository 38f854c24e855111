// Ridge regression that learns from each reward, in lanes. Its covariance is  U diag(d) U',  for
// an upper triangular U with ones on its diagonal, which Bierman's update keeps definite.

class Ridge {
 public:
  Ridge(const Recipe& recipe, const RidgeModel& model)
      : recipe_(&recipe),
        program_(&model.features),
        optimism_(std::get_if<Optimism>(&recipe.explorer)),
        thompson_(std::get_if<Thompson>(&recipe.explorer)),
        K_(recipe.arms),
        D_(program_->features),
        theta_(D_),
        d_(D_),
        U_(D_ * D_ / 2),
        slots_(K_ * program_->slots()),
        scores_(K_),
        variances_(K_),
        loadings_(K_ * D_),
        gain_(D_),
        joint_(K_ * K_),
        normals_(K_ + 1),
        worths_(K_) {
    for (Index j = 0; j < D_; ++j) d_[j] = all(1 / model.ridge);
  }

  Real choose(const Turn& turn, Real uniform) {
    const Index K = K_;
    Index a = 0;
    for (; a + 4 <= K; a += 4) read<4>(turn, a);
    if (K - a == 3) read<3>(turn, a);
    if (K - a == 2) read<2>(turn, a);
    if (K - a == 1) read<1>(turn, a);
    if (thompson_ != nullptr) return winner_of(sample(turn), K, uniform);
    const double width = optimism_->width.value_or(0);
    for (a = 0; a < K; ++a) worths_[a] = scores_[a] + width * root_of(variances_[a]);
    return most_hopeful(worths_.data(), K, uniform);
  }

  Real learn(const Turn& /*turn*/, Real arm, Real reward) {
    const Index K = K_, D = D_;
    const Real* const gain = gain_.data();
    Real total = all(1), per_total = all(1);  // 1 + the variance along the loadings so far.
    Index first = 0;
    for (; first + 4 <= D; first += 4) update<4>(first, arm, total, per_total);
    if (D - first == 3) update<3>(first, arm, total, per_total);
    if (D - first == 2) update<2>(first, arm, total, per_total);
    if (D - first == 1) update<1>(first, arm, total, per_total);
    const Real expected = of_arm(scores_.data(), K, 1, arm);
    const Real step = (reward - expected) * per_total;
    for (Index j = 0; j < D; ++j) theta_[j] = mul_add(step, gain[j], theta_[j]);
    return expected;
  }

 private:
  // Bierman's update of N columns, which share each load and store of the gain.
  template <int N>
  EIGEN_ALWAYS_INLINE void update(Index first, Real arm, Real& total, Real& per_total) {
    Real* const gain = gain_.data();
    Real* columns[N];
    Real v[N], pulls[N];
    IVBANDIT_UNROLL
    for (int k = 0; k < N; ++k) {
      const Index j = first + k;
      const Real loading = of_arm(loadings_.data() + j * K_, K_, 1, arm);
      const Real before = total;
      columns[k] = U_.data() + j * (j - 1) / 2;
      v[k] = gain[j] = d_[j] * loading;
      pulls[k] = -loading * per_total;
      total = mul_add(loading, v[k], total);
      per_total = 1.0 / total;
      d_[j] *= before * per_total;
    }
    for (Index i = 0; i < first; ++i) {
      Real sum = gain[i];
      IVBANDIT_UNROLL
      for (int k = 0; k < N; ++k) exchange(columns[k][i], sum, pulls[k], v[k]);
      gain[i] = sum;
    }
    IVBANDIT_UNROLL
    for (int i = 0; i < N - 1; ++i) {
      Real sum = v[i];
      IVBANDIT_UNROLL
      for (int k = i + 1; k < N; ++k) exchange(columns[k][first + i], sum, pulls[k], v[k]);
      gain[first + i] = sum;
    }
  }

  static EIGEN_ALWAYS_INLINE void exchange(Real& entry, Real& gain, Real pull, Real v) {
    const Real before = entry;
    entry = mul_add(pull, gain, before);
    gain = mul_add(before, v, gain);
  }

  // The scores, variances and loadings U' phi of N arms, which share each load of U.
  template <int N>
  EIGEN_ALWAYS_INLINE void read(const Turn& turn, Index first) {
    const Index K = K_, D = D_;
    const Layout& layout = recipe_->layout;
    Real* const slots = slots_.data() + first * program_->slots();  // (slots, N)
    const Real* context = turn.context(layout);
    const Real* actions = turn.actions(*recipe_) + first * layout.action;

    // Fixed arms stay in their slots.
    const Index fresh = recipe_->fixed_arms && turn.i > 0 ? layout.context : layout.inputs();
    for (int k = 0; k < N && turn.i == 0; ++k) slots[k] = all(1);
    for (Index j = 0; j < fresh; ++j) {
      IVBANDIT_UNROLL
      for (int k = 0; k < N; ++k)
        slots[(1 + j) * N + k] =
            j < layout.context ? context[j] : actions[k * layout.action + j - layout.context];
    }
    for (const Program::Step step : program_->steps) {
      IVBANDIT_UNROLL
      for (int k = 0; k < N; ++k)
        slots[step.to * N + k] = step.scale * slots[step.left * N + k] * slots[step.right * N + k];
    }
    const Real* phi = slots + program_->first_feature() * N;
    const Real* column = U_.data();
    Real scores[N] = {}, variances[N] = {};
    for (Index j = 0; j < D; column += j, ++j) {
      Real loadings[N];
      IVBANDIT_UNROLL
      for (int k = 0; k < N; ++k) {
        loadings[k] = phi[j * N + k];
        scores[k] = mul_add(theta_[j], loadings[k], scores[k]);
      }
      for (Index i = 0; i < j; ++i) {
        IVBANDIT_UNROLL
        for (int k = 0; k < N; ++k) loadings[k] = mul_add(column[i], phi[i * N + k], loadings[k]);
      }
      IVBANDIT_UNROLL
      for (int k = 0; k < N; ++k) {
        variances[k] = mul_add(d_[j] * loadings[k], loadings[k], variances[k]);
        loadings_[j * K + first + k] = loadings[k];
      }
    }
    IVBANDIT_UNROLL
    for (int k = 0; k < N; ++k) {
      scores_[first + k] = scores[k];
      variances_[first + k] = variances[k];
    }
  }

  // As Scorer::draws: by the coefficients, of which the first is an unused level, or by the arms if
  // those are fewer.
  const Real* sample(const Turn& turn) {
    const Index K = K_, D = D_;
    const Index count = std::min(K, D + 1);
    const Bits seed = turn.seed();
    for (Index j = 0; j < count; j += 2) {
      const auto [first, second] = normals_at(seed, j);
      normals_[j] = thompson_->width * first;
      normals_[j + 1] = thompson_->width * second;
    }
    copy(scores_.data(), K, worths_.data());
    if (count == D + 1) {
      for (Index j = 0; j < D; ++j) {
        const Real deviation = root_of(d_[j]) * normals_[1 + j];
        for (Index a = 0; a < K; ++a)
          worths_[a] = mul_add(loadings_[j * K + a], deviation, worths_[a]);
      }
    } else {
      add_joint_noise();
    }
    return worths_.data();
  }

  // By the Cholesky factor of the arms' covariance, as factor_semidefinite makes it.
  void add_joint_noise() {
    const Index K = K_, D = D_;
    for (Index b = 0; b < K; ++b) {
      Real per_pivot{};
      for (Index a = b; a < K; ++a) {
        Real rest{};
        for (Index j = 0; j < D; ++j)
          rest = mul_add(d_[j] * loadings_[j * K + a], loadings_[j * K + b], rest);
        if (a == b) rest *= 1 + kAddedVariance;
        rest -= dot(&joint_[a * K], &joint_[b * K], b);
        if (a == b)
          per_pivot = rest > kSpentVariance * variances_[b] ? 1.0 / root_of(rest) : Real{};
        joint_[a * K + b] = rest * per_pivot;
        worths_[a] = mul_add(joint_[a * K + b], normals_[b], worths_[a]);
      }
    }
  }

  const Recipe* recipe_;
  const Program* program_;
  const Optimism* optimism_;  // One of these two is null.
  const Thompson* thompson_;
  Index K_, D_;
  Reals theta_, d_;
  Reals U_;  // Column by column, what is above the diagonal.
  // Of the round.
  Reals slots_, scores_, variances_;
  Reals loadings_;  // (D, K)
  Reals gain_, joint_, normals_, worths_;
};
