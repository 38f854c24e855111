#pragma once

#include <set>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/vocabulary.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE RowMatrix Vocabulary::rows_of(Span<Fields> records, Encoder& encoder,
                                              Index extra_columns) {
  require(records.size() <= limits::kStoredFeatures / std::max<Index>(encoder->width(), 1),
          "the records are too many for one call; split them");
  RowMatrix rows = RowMatrix::Zero(records.size(), encoder->width() + extra_columns);
  for (Index i = 0; i < records.size(); ++i) {
    bool teaches = false;
    unfamiliar += encoder->write(records[i], rows.row(i).data(), teaches);
    if (!teaches) continue;
    const auto taught = std::make_shared<RecordEncoder>(*encoder);
    taught->learn(records[i]);
    encoder = taught;
    rows.row(i).setZero();
    encoder->write(records[i], rows.row(i).data(), teaches);
  }
  return rows;
}

IVBANDIT_INLINE RowMatrix Vocabulary::rows_of(Span<Item> offered) {
  constexpr Index kPlainItems = 1024;
  std::vector<Fields> records;
  for (const Item& item : offered) {
    require(length(item.name) <= limits::kText, "an item's name is over the limit of ",
            limits::kText, " bytes");
    records.push_back(item.features);
    items_have_features = items_have_features || (!items && !item.features.empty());
  }
  for (Index a = 0; a < offered.size() && !items_have_features; ++a) {
    require(records[a].empty(), "the item '", offered[a].name,
            "' has features, but the first items that this policy saw had none");
    records[a] = {{"", offered[a].name}};
  }
  if (!items) {
    items = std::make_shared<const RecordEncoder>(
        items_have_features ? RecordEncoder::like(records)
                            : RecordEncoder::with_room(kPlainItems, kPlainItems / 4));
  }
  RowMatrix rows = rows_of(records, items, items_have_features ? 1 : 0);
  for (Index a = 0; a < offered.size() && items_have_features; ++a)
    rows(a, rows.cols() - 1) = unit_interval(RecordEncoder::hash_of(offered[a].name));
  return rows;
}

IVBANDIT_INLINE void check_offer(Span<Item> offered) {
  require_between<Index>(offered.size(), 1, limits::kItems, "the number of items");
  std::set<std::string_view> names;
  for (const Item& item : offered)
    require(names.insert(item.name).second, "the item '", item.name, "' is offered twice");
}

}  // namespace ivbandit::detail
