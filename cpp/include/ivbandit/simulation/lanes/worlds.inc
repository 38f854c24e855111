// The worlds of all lanes, a block of rounds at a time.

// Shaped as in Scenes, with a Real for each entry.
struct Block {
  Reals contexts, actions, instruments, means, shocks;

  explicit Block(const Recipe& recipe)
      : contexts(kRoundsABlock * recipe.layout.context),
        actions(recipe.has_features()
                    ? (recipe.fixed_arms ? 1 : kRoundsABlock) * recipe.arms * recipe.layout.action
                    : 0),
        instruments(kRoundsABlock * recipe.layout.instrument_rows(recipe.arms) *
                    recipe.layout.instrument),
        means(kRoundsABlock * recipe.arms),
        shocks(kRoundsABlock) {}
};

class Worlds {
 public:
  Worlds(const Recipe& recipe, Seats seats)
      : recipe_(&recipe),
        seats_(seats),
        block_(recipe),
        first_(seats.runs->instance->formula()),
        parameters_(first_ ? length(first_->parameters) : 0),
        random_(first_ ? first_->random : Random()),
        scenes_(seats.count) {
    for (Index lane = 0; lane < seats.count && first_; ++lane) {
      Instance& instance = *seats.runs[lane].instance;
      const FormulaState own = instance.formula().value();
      random_.set(lane, own.random);
      spread(own.parameters, lane, parameters_);
      instance.draw(1, scenes_[lane]);  // For its actions. It is not drawn from again.
      spread_actions(scenes_[lane].rounds(), lane);
    }
  }

  Block& block() { return block_; }

  void draw(Index n) {
    if (!first_) return draw_each(n);
    if (const auto* world = std::get_if<formulas::CubicRound>(&first_->formula))
      draw_all(*world, n);
    if (const auto* world = std::get_if<formulas::CrossingRound>(&first_->formula))
      draw_all(*world, n);
    if (const auto* world = std::get_if<formulas::LinesRound>(&first_->formula))
      draw_all(*world, n);
    if (const auto* world = std::get_if<formulas::ClicksRound>(&first_->formula))
      draw_all(*world, n);
  }

  // Of round i, in which these arms have these means.
  EIGEN_ALWAYS_INLINE Real reward(Index i, Real arm, Real mean) {
    if (first_) {
      const auto* clicks = std::get_if<formulas::ClicksRound>(&first_->formula);
      return clicks != nullptr ? reward_of(*clicks, mean, block_.shocks[i])
                               : reward_of(formulas::Context(), mean, block_.shocks[i]);
    }
    Reals& rewards = block_.shocks;
    rewards[i] = Real{};
    for (Index lane = 0; lane < seats_.count; ++lane)
      rewards(i, lane) = seats_.runs[lane].instance->reward(scenes_[lane], i,
                                                            static_cast<Index>(lane_of(arm, lane)));
    return rewards[i];
  }

 private:
  static void spread(Span<double> values, Index lane, Reals& to, Index first = 0) {
    for (Index j = 0; j < values.size(); ++j) to(first + j, lane) = values[j];
  }

  void spread_actions(const Rounds& rounds, Index lane) {
    if (!recipe_->has_features()) return;
    if (!recipe_->fixed_arms) return spread(rounds.actions.values(), lane, block_.actions);
    for (Index a = 0; a < rounds.arms; ++a)
      spread(rounds.menu(0)[a], lane, block_.actions, a * recipe_->layout.action);
  }

  template <typename Formula>
  void draw_all(const Formula world, Index n) {
    const Layout& layout = recipe_->layout;
    Generators random = random_;  // A copy can stay in registers.
    SceneRow<Real> row{block_.contexts.data(), block_.instruments.data(), block_.means.data()};
    for (Index i = 0; i < n; ++i) {
      block_.shocks[i] = draw_round(world, parameters_.data(), random, row);
      row = {row.context + layout.context, row.instrument + layout.instrument,
             row.means + recipe_->arms};
    }
    random_ = random;
  }

  // Without a formula, each instance draws its own rounds.
  void draw_each(Index n) {
    for (Index lane = 0; lane < seats_.count; ++lane) {
      seats_.runs[lane].instance->draw(n, scenes_[lane]);
      const Rounds rounds = scenes_[lane].rounds();
      spread(MatrixView(scenes_[lane].means).values(), lane, block_.means);
      if (!recipe_->has_features()) continue;
      Backstage::check_values(*recipe_->judge, rounds);
      spread(rounds.contexts.values(), lane, block_.contexts);
      spread(rounds.instruments.values(), lane, block_.instruments);
      spread_actions(rounds, lane);
    }
  }

  const Recipe* recipe_;
  Seats seats_;
  Block block_;
  std::optional<FormulaState> first_;  // Of the first lane. All have the same formula.
  Reals parameters_;
  Generators random_;
  std::vector<Scenes> scenes_;
};

// Round i of a block.
struct Turn {
  Block& block;
  Index i;
  Index id;
  const Seats& seats;
  const Bits& seeds;  // Those of Thompson sampling, scrambled.

  const Real* context(const Layout& layout) const {
    return block.contexts.data() + i * layout.context;
  }
  const Real* actions(const Recipe& recipe) const {
    return block.actions.data() + (recipe.fixed_arms ? 0 : i * recipe.arms * recipe.layout.action);
  }
  const Real* instruments(const Recipe& recipe) const {
    return block.instruments.data() +
           i * recipe.layout.instrument_rows(recipe.arms) * recipe.layout.instrument;
  }
  // As Thompson::seed_of.
  EIGEN_ALWAYS_INLINE Bits seed() const {
    return scrambled(seeds ^ static_cast<std::uint64_t>(id));
  }
};
