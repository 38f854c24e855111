// What a policy knows of the names and categories in its contexts and its items.
#pragma once

#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "ivbandit/data/record_encoder.hpp"

namespace ivbandit::detail {

struct Encoded;

// Copies are cheap, and share the encoders.
struct Vocabulary {
  using Encoder = std::shared_ptr<const RecordEncoder>;

  Encoder context, items;  // Null until the first of their kind.
  bool items_have_features = false;
  // Of the columns of the first frame of actions, and of instruments. Later ones are matched to
  // them.
  std::vector<std::string> action_names, instrument_names;
  Index unfamiliar = 0;  // Values that were new or missing.

  bool names_columns() const { return !action_names.empty() || !instrument_names.empty(); }

  // Either may be empty. It changes nothing: keep the result's vocabulary once its rows are used.
  Encoded encode(Span<Fields> contexts, Span<Item> offered) const;

 private:
  RowMatrix rows_of(Span<Fields> records, Encoder& encoder, Index extra_columns) {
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

  // Items without features are one-hot, like numbered arms. Any others get a column that tells
  // their names apart, so that each is an arm of its own.
  RowMatrix rows_of(Span<Item> offered) {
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
};

struct Encoded {
  RowMatrix contexts, actions;
  Vocabulary vocabulary;
};

inline Encoded Vocabulary::encode(Span<Fields> contexts, Span<Item> offered) const {
  Encoded result{{}, {}, *this};
  Vocabulary& next = result.vocabulary;
  if (!contexts.empty()) {
    if (!context)
      next.context = std::make_shared<const RecordEncoder>(RecordEncoder::like(contexts));
    result.contexts = next.rows_of(contexts, next.context, 0);
  }
  if (!offered.empty()) result.actions = next.rows_of(offered);
  return result;
}

// An offer names each item once. A log of the items taken may repeat them.
inline void check_offer(Span<Item> offered) {
  require_between<Index>(offered.size(), 1, limits::kItems, "the number of items");
  std::set<std::string_view> names;
  for (const Item& item : offered)
    require(names.insert(item.name).second, "the item '", item.name, "' is offered twice");
}

}  // namespace ivbandit::detail
