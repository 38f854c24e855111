#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

#include "ivbandit/envs/labelled.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void LabelledInstance::Settings::check() const {
  require(rows && rows->rows() > 0, "X has no rows");
  require(length(classes) == rows->rows(), "X has ", rows->rows(), " rows but there are ",
          classes.size(), " labels");
  require_finite(*rows, "X");
  for (const Index label : classes) require_between<Index>(label, 0, 4095, "a class number");
}

IVBANDIT_INLINE LabelledInstance::LabelledInstance(const Settings& settings, std::uint64_t seed)
    : settings_(settings),
      random_(seed),
      arms_(1 + *std::max_element(settings.classes.begin(), settings.classes.end())),
      order_(settings.classes.size()) {
  std::iota(order_.begin(), order_.end(), Index{0});
}

IVBANDIT_INLINE void LabelledInstance::draw(Index n, Scenes& scenes) {
  scenes.resize(n, arms_, settings_.rows->cols(), 0);
  scenes.actions.setIdentity(arms_, arms_);
  for (Index i = 0; i < n; ++i) {
    // One step of a Fisher-Yates shuffle.
    const auto left = static_cast<double>(length(order_) - next_);
    std::swap(order_[next_], order_[next_ + static_cast<Index>(random_.uniform() * left)]);
    const Index row = order_[next_];
    next_ = (next_ + 1) % length(order_);
    scenes.contexts.row(i) = settings_.rows->row(row);
    for (Index a = 0; a < arms_; ++a) scenes.set(i, a, a == settings_.classes[row] ? 1 : 0, 0);
  }
}

}  // namespace ivbandit::detail
