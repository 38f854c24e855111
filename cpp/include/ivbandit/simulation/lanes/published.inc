// PublishedLearner at finite rank, in lanes. Epochs end together in all of them, so refits are in
// lanes too. FeatureSolver has the equations.

// Sums are taken in tiles that fit the registers.
inline constexpr Index kTileRows = 4;
inline constexpr Index kTileColumns = set::kRegisters >= 32 ? 4 : 2;

inline Index whole_tiles(Index size) { return (size + kTileRows - 1) / kTileRows * kTileRows; }

// S += sign A' A, for the rows of S from `first` to `end`, on and right of the diagonal's tiles.
// Both have `stride` columns, of which those before `columns` count.  A: `depth` rows.
inline void add_squares(const Real* A, Index depth, Index stride, Index first, Index end,
                        Index columns, double sign, Real* S) {
  for (Index i = first; i < end; i += kTileRows) {
    for (Index j = i; j < columns; j += kTileColumns) {
      Real tile[kTileRows][kTileColumns] = {};
      for (const Real* row = A; row < A + depth * stride; row += stride) {
        IVBANDIT_UNROLL
        for (Index r = 0; r < kTileRows; ++r) {
          IVBANDIT_UNROLL
          for (Index c = 0; c < kTileColumns; ++c)
            tile[r][c] = mul_add(row[i + r], row[j + c], tile[r][c]);
        }
      }
      IVBANDIT_UNROLL
      for (Index r = 0; r < kTileRows; ++r) {
        IVBANDIT_UNROLL
        for (Index c = 0; c < kTileColumns; ++c)
          S[(i + r) * stride + j + c] = mul_add(all(sign), tile[r][c], S[(i + r) * stride + j + c]);
      }
    }
  }
}

// [S B] <- [R  R^-T B],  for the upper triangular R with  R' R = S + ridge I.  S: (n, n), given on
// and above its diagonal. No pivot is truly below the ridge, and none is known beyond rounding.
inline void whiten(Real* S, Index n, Index stride, double ridge) {
  constexpr double kRounding = 16 * std::numeric_limits<double>::epsilon();
  for (Index first = 0; first < n; first += kTileRows) {
    Real least[kTileRows];
    for (Index r = 0; r < kTileRows; ++r) least[r] = kRounding * S[(first + r) * (stride + 1)];
    add_squares(S, first, stride, first, first + 1, stride, -1, S);
    for (Index i = first; i < std::min(first + kTileRows, n); ++i) {
      Real* row = S + i * stride;
      for (const Real* above = S + first * stride; above < row; above += stride) {
        const Real factor = -above[i];
        for (Index j = i; j < stride; ++j) row[j] = mul_add(factor, above[j], row[j]);
      }
      row[i] = (row[i] > least[i - first] ? row[i] : least[i - first]) + ridge;
      const Real per_pivot = 1.0 / root_of(row[i]);
      for (Index j = i; j < stride; ++j) row[j] *= per_pivot;
    }
  }
}

class Published {
 public:
  Published(const Recipe& recipe, const PublishedModel& model, Index horizon)
      : recipe_(&recipe),
        model_(&model),
        horizon_(horizon),
        epoch_end_(model.schedule.end_after(0)),
        K_(recipe.arms),
        D_(model.primal.features),
        E_(model.dual.features),
        stride_(whole_tiles(E_ + D_ + 1)),
        dual_stride_(whole_tiles(E_ + 1)),
        rows_(std::max(kRowsASum * stride_, D_ * dual_stride_)),
        sums_(whole_tiles(E_) * stride_),
        gram_(whole_tiles(E_) * dual_stride_),
        theta_(D_),
        by_context_(K_ * model.of_context.features),
        slots_(std::max({model.primal.slots(), model.dual.slots(), model.of_context.slots()})),
        scores_(K_),
        probabilities_(K_) {}

  Real choose(const Turn& turn, Real uniform) {
    if (turn.id == epoch_end_) refit(turn);
    const Layout& layout = recipe_->layout;
    if (recipe_->fixed_arms) {
      const Index M = model_->of_context.features;
      copy(turn.context(layout), layout.context, slots_.data() + 1);
      const Real* monomials = run(model_->of_context, slots_.data());
      for (Index a = 0; a < K_; ++a) scores_[a] = dot(&by_context_[a * M], monomials, M);
    } else {
      for (Index a = 0; a < K_; ++a)
        scores_[a] = dot(theta_.data(), features(turn, turn.context(layout), a), D_);
    }
    copy(scores_.data(), K_, probabilities_.data());
    inverse_gap_weights(probabilities_.data(), K_, gamma_);
    return arm_at(probabilities_.data(), K_, uniform);
  }

  Real learn(const Turn& turn, Real arm, Real reward) {
    if (epoch_end_ < horizon_) add_row(turn, arm, reward);  // The last epoch is never fitted.
    return of_arm(scores_.data(), K_, 1, arm);
  }

 private:
  static constexpr Index kRowsASum = 16;  // They share each pass over the sums.

  const Real* features(const Turn& turn, const Real* context, Index arm) {
    const Layout& layout = recipe_->layout;
    return features_of(model_->primal, layout, context,
                       turn.actions(*recipe_) + arm * layout.action, slots_.data());
  }

  // [psi, phi, y]
  void add_row(const Turn& turn, Real arm, Real reward) {
    const Layout& layout = recipe_->layout;
    Real* const slots = slots_.data();
    Real* const row = &rows_[waiting_ * stride_];
    slots[1] = reward;
    for (Index j = 0; j < layout.instrument; ++j)
      slots[2 + j] = of_arm(turn.instruments(*recipe_) + j, layout.instrument_rows(K_),
                            layout.instrument, arm);
    copy(run(model_->dual, slots), E_, row);
    copy(turn.context(layout), layout.context, slots + 1);
    for (Index j = 0; j < layout.action; ++j)
      slots[1 + layout.context + j] = of_arm(turn.actions(*recipe_) + j, K_, layout.action, arm);
    copy(run(model_->primal, slots), D_, row + E_);
    row[E_ + D_] = reward;
    if (++waiting_ == kRowsASum) sum_rows();
  }

  void sum_rows() {
    add_squares(rows_.data(), waiting_, stride_, 0, E_, E_ + D_ + 1, 1, sums_.data());
    waiting_ = 0;
  }

  // With sums in place of means, A and b are sqrt(n) times as large, and the penalties n times.
  // Then  theta = A' (A A' + n lambda I)^-1 b.
  void refit(const Turn& turn) {
    sum_rows();
    const auto n = static_cast<double>(epoch_end_ - epoch_start_);
    const double rate = PublishedSettings::finite_rate(n, static_cast<double>(std::max(D_, E_)));
    const Lambdas lambdas = model_->settings.lambdas(rate);
    whiten(sums_.data(), E_, stride_, n * lambdas.dual);
    solve(n * lambdas.primal);
    gamma_ = gamma_of(K_, model_->settings.precision(++epoch_, rate));
    epoch_start_ = epoch_end_;
    epoch_end_ = model_->schedule.end_after(epoch_end_);
    for (Index j = 0; j < whole_tiles(E_) * stride_; ++j) sums_[j] = Real{};
    if (recipe_->fixed_arms) gather_by_context(turn);
  }

  void solve(double ridge) {
    const Index stride = dual_stride_;
    Real* const At = rows_.data();  // (D, E)
    Real* const gram = gram_.data();
    for (Index j = 0; j < D_; ++j) {
      for (Index i = 0; i < stride; ++i)
        At[j * stride + i] = i < E_ ? sums_[i * stride_ + E_ + j] : Real{};
    }
    for (Index j = 0; j < whole_tiles(E_) * stride; ++j) gram[j] = Real{};
    add_squares(At, D_, stride, 0, E_, E_, 1, gram);
    for (Index i = 0; i < E_; ++i) gram[i * stride + E_] = sums_[i * stride_ + E_ + D_];
    whiten(gram, E_, stride, ridge);
    Real* const alpha = slots_.data();
    for (Index i = E_ - 1; i >= 0; --i) {
      const Real* row = gram + i * stride;
      alpha[i] = (row[E_] - dot(row + i + 1, alpha + i + 1, E_ - 1 - i)) / row[i];
    }
    for (Index j = 0; j < D_; ++j) theta_[j] = dot(At + j * stride, alpha, E_);
    for (Index j = 0; j < kRowsASum * stride_; ++j) rows_[j] = Real{};
  }

  // Each fixed arm's score is a polynomial of the context alone, with far fewer terms.
  void gather_by_context(const Turn& turn) {
    const Index M = model_->of_context.features;
    Reals ones(recipe_->layout.context);
    for (Index j = 0; j < recipe_->layout.context; ++j) ones[j] = all(1);
    for (Index j = 0; j < K_ * M; ++j) by_context_[j] = Real{};
    for (Index a = 0; a < K_; ++a) {
      const Real* phi = features(turn, ones.data(), a);
      for (Index j = 0; j < D_; ++j)
        by_context_[a * M + model_->context_part[j]] += theta_[j] * phi[j];
    }
  }

  const Recipe* recipe_;
  const PublishedModel* model_;
  Index horizon_;
  Index epoch_ = 1;
  Index epoch_start_ = 0;
  Index epoch_end_;
  double gamma_ = 0;
  Index K_, D_, E_;  // The arms, and the primal and dual features.
  Index stride_, dual_stride_;
  Index waiting_ = 0;
  Reals rows_;  // Those that are not in the sums yet.
  Reals sums_;  // (E, stride): psi' [psi, phi, y]
  Reals gram_;  // (E, dual stride): [A A', b]
  Reals theta_, by_context_;
  Reals slots_, scores_, probabilities_;
};
