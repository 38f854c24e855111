// The policies of a table, with one run in each lane of a Real. No number passes from one lane to
// another. A lambda here would not be compiled for the instruction set.

#include "ivbandit/explore/rules.inc"
#include "ivbandit/simulation/lanes/numbers.inc"

#include "ivbandit/simulation/lanes/counts.inc"
#include "ivbandit/simulation/lanes/published.inc"
#include "ivbandit/simulation/lanes/ridge.inc"

class Blind {
 public:
  explicit Blind(const Recipe& recipe) : K_(recipe.arms) {}

  void assign(const Turn& /*turn*/, Real* probabilities) const {
    for (Index a = 0; a < K_; ++a) probabilities[a] = all(1 / static_cast<double>(K_));
  }
  static Real learn(const Turn& /*turn*/, Real /*arm*/, Real /*reward*/) { return Real{}; }

 private:
  Index K_;
};

// A Model has  assign(turn, probabilities),  and  learn(turn, arm, reward),  which returns what it
// had expected of that arm.
template <typename Model>
class TableOf final : public Table {
 public:
  template <typename... Arguments>
  explicit TableOf(const Recipe& recipe, const Arguments&... arguments)
      : K_(recipe.arms), probabilities_(K_), model_(recipe, arguments...) {}

  void play(Block& block) override {
    Real* probabilities = probabilities_.data();
    for (Index i = 0; i < block.n; ++i) {
      const Turn turn{block, i};
      model_.assign(turn, probabilities);
      const Real arm = arm_at(probabilities, K_, reals(block.uniforms)[i]);
      reals(block.arms)[i] = arm;
      const double* arms = block.arms.data() + i * kWidth;
      double* rewards = block.rewards.data() + i * kWidth;
      for (Index l = 0; l < block.runs; ++l)
        rewards[l] = block.instances[l]->reward(block.scenes[l], i, static_cast<Index>(arms[l]));
      reals(block.estimates)[i] = model_.learn(turn, arm, reals(block.rewards)[i]);
    }
  }

 private:
  Index K_;
  Reals probabilities_;
  Model model_;
};

inline std::unique_ptr<Table> table_for(const Recipe& recipe, Index horizon) {
  if (const auto* model = std::get_if<RidgeModel>(&recipe.model))
    return std::unique_ptr<Table>(new TableOf<Ridge>(recipe, *model));
  if (const auto* model = std::get_if<PublishedModel>(&recipe.model))
    return std::unique_ptr<Table>(new TableOf<Published>(recipe, *model, horizon));
  if (std::holds_alternative<CountModel>(recipe.model))
    return std::unique_ptr<Table>(new TableOf<Counts>(recipe));
  return std::unique_ptr<Table>(new TableOf<Blind>(recipe));
}
