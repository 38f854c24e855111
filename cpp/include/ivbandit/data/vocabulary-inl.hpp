#pragma once

#include <set>

#include "ivbandit/base/checks.hpp"
#include "ivbandit/data/menu.hpp"
#include "ivbandit/data/vocabulary.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE Encoded Vocabulary::encode(Span<Fields> contexts, Span<Item> offered) const {
  Encoded result{{}, {}, {}, {}, *this};
  if (!contexts.empty()) result.vocabulary.write_contexts(contexts, result);
  if (!offered.empty()) result.vocabulary.write_items(offered, result);
  return result;
}

IVBANDIT_INLINE std::vector<std::vector<double>> Vocabulary::write(Span<const Fields*> records,
                                                                   Encoder& encoder,
                                                                   Index extra_columns,
                                                                   RowMatrix& rows) {
  require(records.size() <= limits::kStoredFeatures / std::max<Index>(encoder->width(), 1),
          "the records are too many for one call; split them");
  rows.setZero(records.size(), encoder->width() + extra_columns);
  std::vector<std::vector<double>> pairs;
  std::shared_ptr<RecordEncoder> taught;
  for (Index i = 0; i < records.size(); ++i) {
    RecordEncoder::Written written = encoder->write(*records[i], rows.row(i).data());
    unfamiliar += written.unfamiliar;
    if (written.teaches) {
      if (!taught) encoder = taught = std::make_shared<RecordEncoder>(*encoder);
      taught->learn(*records[i]);
      rows.row(i).setZero();
      written = encoder->write(*records[i], rows.row(i).data());
    }
    require(length(written.pairs) * records.size() <= limits::kStoredFeatures,
            "the records are too many for one call; split them");
    pairs.push_back(std::move(written.pairs));
  }
  return pairs;
}

IVBANDIT_INLINE void Vocabulary::write_contexts(Span<Fields> contexts, Encoded& out) {
  std::vector<const Fields*> records;
  for (const Fields& record : contexts) records.push_back(&record);
  if (!context) context = std::make_shared<const RecordEncoder>(RecordEncoder::like(records));
  const auto pairs = write(records, context, 0, out.contexts);
  out.context_pairs = padded_rows(contexts.size(), 0, [&](Index i) {
    return std::pair(Span<double>(), Span<double>(pairs[i]));
  });
  if (context->is_of_table() && out.context_pairs.cols() == 0) out.context_pairs = {};
}

IVBANDIT_INLINE void Vocabulary::start_items(Span<Item> offered) {
  // Only a kernel needs a column for each name, and it could not learn more arms than this.
  constexpr Index kMostNames = 768;
  constexpr Index kSpareNames = 192;
  std::vector<const Fields*> records;
  std::set<std::string_view> names;
  for (const Item& item : offered) {
    records.push_back(&item.features);
    names.insert(item.name);
    items_have_features = items_have_features || !item.features.empty();
  }
  const Index count = length(names);
  const Index spare = offered.size() > kMostNames ? kSpareNames / 4 : kSpareNames;
  items = std::make_shared<const RecordEncoder>(
      items_have_features ? RecordEncoder::like(records)
                          : RecordEncoder::with_columns((count > kMostNames ? 0 : count) + spare));
  keys_are_names = true;
}

IVBANDIT_INLINE void Vocabulary::write_items(Span<Item> offered, Encoded& out) {
  if (!items) start_items(offered);
  std::vector<Fields> named(items_have_features ? 0 : offered.size());
  std::vector<const Fields*> records;
  for (Index a = 0; a < offered.size(); ++a) {
    const auto& [name, features] = offered[a];
    require(length(name) <= limits::kText, "an item's name is over the limit of ", limits::kText,
            " bytes");
    // As a tag, a name such as "1.5" does not pass for a number.
    if (!items_have_features) (named[a] = features).insert_or_assign("", Field(std::vector{name}));
    records.push_back(items_have_features ? &features : &named[a]);
  }
  auto pairs = write(records, items, items_have_features ? 1 : 0, out.actions);

  std::vector<std::array<double, Menu::kKeys>> all_keys;
  for (Index a = 0; a < offered.size(); ++a) {
    const auto& [name, features] = offered[a];
    const std::uint64_t hash = RecordEncoder::hash_of(name);
    if (items_have_features) out.actions(a, out.actions.cols() - 1) = unit_interval(hash);
    const Span<double> row = MatrixView(out.actions).row(a);
    ArmKey key =
        items_have_features ? key_from(hash) : items->column_of("", name).value_or(key_from(hash));
    ArmKey version = key;
    if (items_have_features || !features.empty()) {
      version = hashed_key(Hash().add(static_cast<double>(key)).add_all(row).add_all(pairs[a]));
    } else {
      pairs[a].clear();
    }
    if (items_have_features && !keys_are_names) key = version = key_of(row);
    all_keys.push_back({static_cast<double>(key), static_cast<double>(version)});
  }
  out.item_keys = padded_rows(offered.size(), 0, [&](Index a) {
    return std::pair(Span<double>(all_keys[a].data(), Menu::kKeys), Span<double>(pairs[a]));
  });
}

IVBANDIT_INLINE void check_offer(Span<Item> offered) {
  require_between<Index>(offered.size(), 1, limits::kItems, "the number of items");
  std::set<std::string_view> names;
  for (const Item& item : offered)
    require(names.insert(item.name).second, "the item '", item.name, "' is offered twice");
}

}  // namespace ivbandit::detail
