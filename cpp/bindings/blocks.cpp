// Rounds that come from Python a block at a time, and runs that Python has played whole.
#include <algorithm>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include "convert.hpp"
#include "ivbandit/envs/world.hpp"
#include "ivbandit/simulation/tally.hpp"

namespace ivbandit::bindings {
namespace {

// A Block of Python's simulation._blocks module, whose actions are a table. It needs the GIL to be
// made and to be destroyed, but not to be read.
struct BlockView {
  BlockView() = default;
  explicit BlockView(py::object block)
      : owner(std::move(block)),
        contexts(table(owner.attr("context"))),
        actions(table(owner.attr("actions"))),
        instruments(table(owner.attr("instrument"))),
        value(table(owner.attr("value"))),
        means(table(owner.attr("means"))),
        rewards(table(owner.attr("rewards"))),
        interval(table(owner.attr("interval"))),
        unit_cost(table(owner.attr("unit_cost"))),
        taken(span<Index>(owner.attr("taken"))),
        instruments_by_arm(owner.attr("instruments_by_arm").cast<bool>()) {}

  py::object owner;
  MatrixView contexts, actions, instruments, value, means, rewards, interval, unit_cost;
  Span<Index> taken;
  bool instruments_by_arm = false;
};

// Cuts and joins blocks into the batches that a simulation asks for. All the blocks must have the
// same parts, the same widths and the same interval.
class BlockInstance final : public Instance {
 public:
  explicit BlockInstance(py::object next_block) : next_block_(std::move(next_block)) {}

  void draw(Index n, Scenes& scenes) override {
    for (Index filled = 0; filled < n;) {
      if (used_ == block_.means.rows()) fetch();
      if (filled == 0) begin(n);
      const Index count = std::min(n - filled, block_.means.rows() - used_);
      copy_rounds(filled, count);
      copy_actions(filled, count);
      filled += count;
      used_ += count;
    }
    // A thread's simulations share `scenes`, and the world's code may have run one of its own.
    std::swap(scenes, staged_);
  }

 private:
  void fetch() {
    const WithGil gil;
    block_ = BlockView(python_call([&] { return PyObject_CallNoArgs(next_block_.ptr()); }));
    used_ = 0;
  }

  void begin(Index n) {
    const Index arms = block_.means.cols();
    staged_.forget_options();
    staged_.instruments_by_arm = block_.instruments_by_arm;
    staged_.resize(n, arms, block_.contexts.cols(), block_.instruments.cols());
    staged_.actions = actions_of(used_).matrix();
    if (!block_.value.empty()) staged_.value.resize(n, arms);
    if (!block_.taken.empty()) staged_.taken.resize(n, arms);
    if (!block_.unit_cost.empty()) staged_.unit_cost.resize(n, 1);
    if (!block_.interval.empty()) staged_.interval = block_.interval.middle_rows(0, 1).matrix();
  }

  void copy_rounds(Index filled, Index count) {
    const auto copy = [&](auto from, auto& to) {
      const Index width = from.size() / block_.means.rows();
      std::copy_n(from.begin() + used_ * width, count * width, to.data() + filled * width);
    };
    copy(block_.contexts.values(), staged_.contexts);
    copy(block_.instruments.values(), staged_.instruments);
    copy(block_.value.values(), staged_.value);
    copy(block_.means.values(), staged_.means);
    copy(block_.rewards.values(), staged_.rewards);
    copy(block_.unit_cost.values(), staged_.unit_cost);
    copy(block_.taken, staged_.taken);
  }

  // The rounds of a batch share one table of actions for as long as they can.
  void copy_actions(Index filled, Index count) {
    const Index n = staged_.means.rows();
    const Index arms = staged_.means.cols();
    if (staged_.actions.rows() == arms) {
      if (block_.actions.rows() == arms && block_.actions.matrix() == staged_.actions) return;
      staged_.actions = staged_.actions.replicate(n, 1).eval();
    }
    for (Index i = 0; i < count; ++i)
      staged_.actions.middleRows((filled + i) * arms, arms) = actions_of(used_ + i).matrix();
  }

  MatrixView actions_of(Index round) const {
    const Index arms = block_.means.cols();
    return block_.actions.middle_rows(block_.actions.rows() == arms ? 0 : round * arms, arms);
  }

  py::object next_block_;
  BlockView block_;
  Index used_ = 0;  // Of the block's rounds.
  Scenes staged_;
};

// The world of a single run, which Python has seeded already. No block may be empty.
class BlockWorld final : public World {
 public:
  explicit BlockWorld(py::object next_block) : next_block_(std::move(next_block)) {}

  std::unique_ptr<Instance> instance(std::uint64_t /*seed*/) const override {
    return std::make_unique<BlockInstance>(next_block_);
  }

 private:
  py::object next_block_;
};

// Counts a round for each arm. The tables are (n, K), and `values` and `available` may be empty.
void tally_arms(detail::Tally& tally, Span<Index> arms, MatrixView means, MatrixView rewards,
                MatrixView values, Span<bool> available) {
  constexpr double kNoEstimate = std::numeric_limits<double>::quiet_NaN();
  detail::require(arms.size() == means.rows() && arms.size() <= tally.rounds_left(),
                  "expected one arm for each round");
  const Index K = means.cols();
  std::vector<double> open_means, open_values;
  for (Index i = 0; i < arms.size(); ++i) {
    const Index arm = arms[i];
    detail::require(arm >= 0 && arm < K, "the policy chose arm ", arm, " in round ", i,
                    ", but the arms are numbered from 0 to ", K - 1);
    if (available.empty()) {
      tally.add(means.row(i), values.empty() ? Span<double>() : values.row(i), arm, kNoEstimate,
                rewards(i, arm));
      continue;
    }
    const bool* open = available.begin() + i * K;
    detail::require(open[arm], "the policy chose arm ", arm, " in round ", i,
                    ", which is not one of those available");
    open_means.clear();
    open_values.clear();
    for (Index a = 0; a < K; ++a) {
      if (!open[a]) continue;
      open_means.push_back(means(i, a));
      if (!values.empty()) open_values.push_back(values(i, a));
    }
    tally.add(open_means, open_values, std::count(open, open + arm, true), kNoEstimate,
              rewards(i, arm));
  }
}

}  // namespace

void bind_blocks(py::module_& module) {
  bind_class<BlockWorld, World>(module, "BlockWorld").def(py::init<py::object>());
  module.def("all_finite", [](py::handle values) {
    // Nought times a number is nought, unless the number is not finite.
    return (span(values).vector() * 0.0).sum() == 0;
  });
  module.def("tally_arms", [](detail::Tally& tally, py::handle arms, py::handle means,
                              py::handle rewards, py::handle values, py::handle available) {
    tally_arms(tally, span<Index>(arms), table(means), table(rewards), table(values),
               span<bool>(available));
  });
}

}  // namespace ivbandit::bindings
