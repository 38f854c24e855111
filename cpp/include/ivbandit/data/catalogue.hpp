// What each arm shows, and when it was last on offer.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "ivbandit/data/input_layout.hpp"

namespace ivbandit::detail {

// An item may show other features from one round to the next, so rows are kept by the key of a
// version. Any other arm has just one, which has the arm's own key. An arm that shows nothing but
// its number or its name takes no room for its columns.
class Catalogue {
 public:
  explicit Catalogue(Index columns = 0) : columns_(columns), nothing_(columns) {}

  Index size() const { return length(versions_); }
  Index items() const { return length(items_); }
  bool has(ArmKey version) const { return versions_.count(version) > 0; }
  bool has_features() const { return !versions_.empty() && !is_named(versions_.begin()->first); }

  bool has_names() const { return !items_.empty() && is_named(items_.rbegin()->first); }

  // Returns the key of the version.
  ArmKey add(const InputLayout& inputs, const PlayedRound& round, Index arm, Index now);

  void add_numbered(ArmKey key) {
    require_between<Index>(key, 0, columns_ - 1, "an arm's number");
    versions_.try_emplace(key);
  }

  // For an item that it knows. Times are counts of rewards.
  void note_offer(ArmKey key, Index now) {
    if (const auto found = items_.find(key); found != items_.end()) found->second.offered_at = now;
  }
  // Empty unless the arm is an item.
  std::optional<Index> offered_at(ArmKey key) const {
    const auto found = items_.find(key);
    return found == items_.end() ? std::nullopt : std::optional(found->second.offered_at);
  }

  ArmKey arm_of(ArmKey version) const {
    const auto found = arms_.find(version);
    return found == arms_.end() ? version : found->second;
  }
  // The version that an arm's sums are of.
  ArmKey first_version(ArmKey key) const {
    const auto found = items_.find(key);
    return found == items_.end() ? key : found->second.first_version;
  }

  // The fixed columns, and then any pairs.
  Span<double> operator[](ArmKey version) const {
    if (is_keyed(version)) return nothing_;
    return is_numbered(version) ? one_hot_row(version, columns_)
                                : Span<double>(versions_.at(version));
  }

  RowMatrix rows(const std::vector<ArmKey>& versions) const;
  RowMatrix first_rows(const std::set<ArmKey>& keys) const;

  // Up to `count` of the versions. Keys are hashes, so their order is as good as random.
  RowMatrix sample(Index count) const;

  // Those of these arms stay too.
  void keep_only(std::set<ArmKey> versions, std::set<ArmKey> keys);

 private:
  friend struct Stored<Catalogue>;

  struct Listing {
    ArmKey first_version = 0;
    Index offered_at = 0;
  };

  Index columns_;
  std::vector<double> nothing_;
  std::map<ArmKey, std::vector<double>> versions_;
  std::map<ArmKey, ArmKey> arms_;  // By version, where the two differ.
  std::map<ArmKey, Listing> items_;
};

}  // namespace ivbandit::detail
