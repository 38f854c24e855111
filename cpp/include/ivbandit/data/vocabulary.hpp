// What a policy knows of the names and categories in its contexts and its items.
#pragma once

#include <memory>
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
  RowMatrix rows_of(Span<Fields> records, Encoder& encoder, Index extra_columns);

  // Items without features are one-hot, like numbered arms. Any others get a column that tells
  // their names apart, so that each is an arm of its own.
  RowMatrix rows_of(Span<Item> offered);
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
void check_offer(Span<Item> offered);

}  // namespace ivbandit::detail
