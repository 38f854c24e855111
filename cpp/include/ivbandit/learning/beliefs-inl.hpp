#pragma once

#include "ivbandit/learning/beliefs.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE const Family& Beliefs::family() const {
  return std::visit([](const auto* posterior) -> const Family& { return posterior->family; },
                    effects);
}

IVBANDIT_INLINE double Beliefs::unit() const {
  return std::visit([](const auto* posterior) { return posterior->unit; }, effects);
}

IVBANDIT_INLINE FrozenBeliefs::FrozenBeliefs(const Beliefs& live) {
  const auto frozen = [&](const auto* posterior) { return Beliefs::Model(kept(posterior)); };
  beliefs_.choices = std::visit(frozen, live.choices);
  beliefs_.effects =
      live.effects == live.choices ? beliefs_.choices : std::visit(frozen, live.effects);
  beliefs_.means = live.means;
  if (live.records != nullptr) beliefs_.records = kept(live.records);
}

}  // namespace ivbandit::detail
