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
        draws_(K_) {
    for (Index j = 0; j < D_; ++j) d_[j] = all(1 / model.ridge);
  }

  void assign(const Turn& turn, Real* probabilities) {
    const Index K = K_;
    Index a = 0;
    for (; a + 4 <= K; a += 4) read<4>(turn, a);
    if (K - a == 3) read<3>(turn, a);
    if (K - a == 2) read<2>(turn, a);
    if (K - a == 1) read<1>(turn, a);
    if (thompson_ != nullptr) return sample(turn, probabilities);
    const double width = optimism_->width.value_or(0);
    for (a = 0; a < K; ++a) probabilities[a] = scores_[a] + width * root_of(variances_[a]);
    share_among_highest(probabilities, K);
  }

  Real learn(const Turn& /*turn*/, Real arm, Real reward) {
    const Index K = K_, D = D_;
    Real* const gain = gain_.data();
    Real* column = U_.data();
    Real total = all(1), per_total = all(1);  // 1 + the variance along the first j loadings.
    for (Index j = 0; j < D; column += j, ++j) {
      const Real loading = of_arm(loadings_.data() + j * K, K, 1, arm);
      const Real v = d_[j] * loading;
      const Real pull = -loading * per_total;
      const Real before = total;
      total += loading * v;
      per_total = 1.0 / total;
      d_[j] *= before * per_total;
      for (Index i = 0; i < j; ++i) {
        const Real entry = column[i];
        column[i] = mul_add(pull, gain[i], entry);
        gain[i] = mul_add(entry, v, gain[i]);
      }
      gain[j] = v;
    }
    const Real expected = of_arm(scores_.data(), K, 1, arm);
    const Real step = (reward - expected) * per_total;
    for (Index j = 0; j < D; ++j) theta_[j] = mul_add(step, gain[j], theta_[j]);
    return expected;
  }

 private:
  // The scores, variances and loadings U' phi of N arms, which share each load of U.
  template <int N>
  EIGEN_ALWAYS_INLINE void read(const Turn& turn, Index first) {
    const Index K = K_, D = D_;
    const Layout& layout = recipe_->layout;
    Real* const slots = slots_.data();  // (slots, N)
    const Real* context = turn.context(layout);
    const Real* actions = turn.actions(*recipe_) + first * layout.action;
    IVBANDIT_UNROLL
    for (int k = 0; k < N; ++k) slots[k] = all(1);
    for (Index j = 0; j < layout.inputs(); ++j) {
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
  void sample(const Turn& turn, Real* probabilities) {
    const Index K = K_, D = D_;
    const Index count = std::min(K, D + 1);
    const Bits seed = turn.seed();
    for (Index j = 0; j < count; j += 2) {
      const auto [first, second] = normals_at(seed, j);
      normals_[j] = thompson_->width * first;
      normals_[j + 1] = thompson_->width * second;
    }
    copy(scores_.data(), K, draws_.data());
    if (count == D + 1) {
      for (Index j = 0; j < D; ++j) {
        const Real deviation = root_of(d_[j]) * normals_[1 + j];
        for (Index a = 0; a < K; ++a)
          draws_[a] = mul_add(loadings_[j * K + a], deviation, draws_[a]);
      }
    } else {
      add_joint_noise();
    }
    write_wins(draws_.data(), K, probabilities);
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
        rest -= dot(&joint_[a * K], &joint_[b * K], b);
        if (a == b)
          per_pivot = rest > kSpentVariance * variances_[b] ? 1.0 / root_of(rest) : Real{};
        joint_[a * K + b] = rest * per_pivot;
        draws_[a] = mul_add(joint_[a * K + b], normals_[b], draws_[a]);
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
  Reals gain_, joint_, normals_, draws_;
};
