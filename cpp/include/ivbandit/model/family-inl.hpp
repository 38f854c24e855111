#pragma once

#include "ivbandit/model/family.hpp"

namespace ivbandit {
namespace detail {

IVBANDIT_INLINE std::vector<std::string> family_names() {
  std::vector<std::string> names;
  names.reserve(kFamilies.size());
  for (const Families& family : kFamilies)
    std::visit([&](auto rules) { names.emplace_back(rules.kName); }, family);
  return names;
}

}  // namespace detail

IVBANDIT_INLINE Family::Family(FamilyKind kind, double dispersion) : dispersion_(dispersion) {
  const auto place = static_cast<std::size_t>(kind);
  detail::require(place < detail::kFamilies.size(), "there is no family number ", place);
  detail::require_between(dispersion, 1e-100, 1e100, "dispersion");
  rules_ = detail::kFamilies[place];
}

IVBANDIT_INLINE double Family::mean(double z) const {
  return with_rules([&](auto rules) { return rules.mean(z); });
}

IVBANDIT_INLINE double Family::slope(double z) const {
  return with_rules([&](auto rules) { return rules.slope(z); });
}

IVBANDIT_INLINE double Family::score(double mean) const {
  return with_rules([&](auto rules) { return rules.score(mean); });
}

IVBANDIT_INLINE double Family::loss(double z, double count, double sum) const {
  return with_rules([&](auto rules) { return rules.loss(z, count, sum); }) / dispersion_;
}

IVBANDIT_INLINE double Family::residual(double z, double count, double sum) const {
  return with_rules([&](auto rules) { return rules.residual(z, count, sum); }) / dispersion_;
}

IVBANDIT_INLINE double Family::weight(double z, double count, double sum) const {
  return with_rules([&](auto rules) { return rules.weight(z, count, sum); }) / dispersion_;
}

IVBANDIT_INLINE void Family::require_support(double y) const {
  with_rules([&](auto rules) { rules.require_support(y); });
}

}  // namespace ivbandit
