#pragma once

#include "ivbandit/data/catalogue.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE ArmKey Catalogue::add(const InputLayout& inputs, const PlayedRound& round,
                                      Index arm, Index now) {
  const ArmKey version = inputs.version(round, arm);
  const auto [place, added] = versions_.try_emplace(version);
  if (added && !is_named(version)) {
    Tape shown;
    inputs.append_arm(round, arm, shown);
    place->second.assign(shown.data(), shown.data() + shown.size());
  }
  if (!round.actions.has_items()) return version;
  const ArmKey key = round.actions.key(arm);
  if (key != version) arms_.try_emplace(version, key);
  items_.try_emplace(key, Listing{has(key) ? key : version}).first->second.offered_at = now;
  return version;
}

IVBANDIT_INLINE RowMatrix Catalogue::rows(const std::vector<ArmKey>& versions) const {
  return padded_rows(length(versions), columns_,
                     [&](Index i) { return std::pair((*this)[versions[i]], Span<double>()); });
}

IVBANDIT_INLINE RowMatrix Catalogue::first_rows(const std::set<ArmKey>& keys) const {
  std::vector<ArmKey> versions;
  versions.reserve(keys.size());
  for (const ArmKey key : keys) versions.push_back(first_version(key));
  return rows(versions);
}

IVBANDIT_INLINE RowMatrix Catalogue::sample(Index count) const {
  std::vector<ArmKey> versions;
  for (auto each = versions_.begin(); each != versions_.end() && length(versions) < count; ++each)
    versions.push_back(each->first);
  return rows(versions);
}

IVBANDIT_INLINE void Catalogue::keep_only(std::set<ArmKey> versions, std::set<ArmKey> keys) {
  const auto keep = [](auto& map, const std::set<ArmKey>& wanted) {
    for (auto each = map.begin(); each != map.end();)
      each = wanted.count(each->first) > 0 ? std::next(each) : map.erase(each);
  };
  for (const ArmKey version : versions) keys.insert(arm_of(version));
  for (const ArmKey key : keys) versions.insert(first_version(key));
  keep(versions_, versions);
  keep(arms_, versions);
  keep(items_, keys);
}

}  // namespace ivbandit::detail
