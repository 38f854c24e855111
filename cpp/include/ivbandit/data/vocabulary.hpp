// What a policy knows of the names and categories in its contexts and its items.
#pragma once

#include <memory>
#include <vector>

#include "ivbandit/data/record_encoder.hpp"
#include "ivbandit/data/rounds.hpp"

namespace ivbandit::detail {

struct Encoded;

// Copies are cheap, and share the encoders.
struct Vocabulary {
  using Encoder = std::shared_ptr<const RecordEncoder>;

  Encoder context, items;  // Null until the first of their kind.
  bool items_have_features = false;
  // In a file of version 2, an item with features is known by its whole row.
  bool keys_are_names = false;
  // Of the columns of the first frame of actions, and of instruments. Later ones are matched to
  // them.
  std::vector<std::string> action_names, instrument_names;
  Index unfamiliar = 0;  // Values that were missing, or had no column when they came.

  bool names_columns() const { return !action_names.empty() || !instrument_names.empty(); }

  // Either may be empty. It changes nothing: keep the result's vocabulary once its rows are used.
  Encoded encode(Span<Fields> contexts, Span<Item> offered) const;

 private:
  // Returns the pairs of each.
  std::vector<std::vector<double>> write(Span<const Fields*> records, Encoder& encoder,
                                         Index extra_columns, RowMatrix& rows);
  void write_contexts(Span<Fields> contexts, Encoded& out);

  // For a kernel, items without features are one-hot, like numbered arms, and any others get a last
  // column that tells their names apart.
  void start_items(Span<Item> offered);
  void write_items(Span<Item> offered, Encoded& out);
};

// Its tables are those of Rounds.
struct Encoded {
  RowMatrix contexts, context_pairs, actions, item_keys;
  Vocabulary vocabulary;

  Rounds one_round() const {
    Rounds round = Rounds::one(contexts, actions);
    round.context_pairs = context_pairs;
    round.item_keys = item_keys;
    return round;
  }
};

// An offer names each item once. A log of the items taken may repeat them.
void check_offer(Span<Item> offered);

}  // namespace ivbandit::detail
