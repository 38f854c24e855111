// How a policy's own books are saved. It has been built from its options.
#pragma once

#include "ivbandit/policies/policy.hpp"
#include "ivbandit/saving/stored/learners.hpp"
#include "ivbandit/saving/stored/records.hpp"

namespace ivbandit::detail {

template <>
struct Stored<Random> {
  static void transfer(Archive& archive, Random& random) {
    auto& [a, b, c, d] = random.state_;
    archive("a", a)("b", b)("c", c)("d", d)("spare", random.spare_)("has_spare", random.has_spare_);
    archive.check((a | b | c | d) != 0);
  }
};

// Only the decisions that are still open are saved.
template <>
struct Stored<Pending> {
  static void transfer(Archive& archive, Pending& pending) {
    std::vector<Index> ids;
    std::vector<std::string> notes;  // Neighbours that share a note store it once.
    std::vector<Index> noted, note_of;
    for (const auto& ticket : pending.tickets_) {
      if (!ticket.open) continue;
      ids.push_back(ticket.id);
      if (!ticket.note) continue;
      if (notes.empty() || notes.back() != *ticket.note) notes.push_back(*ticket.note);
      noted.push_back(ticket.id);
      note_of.push_back(length(notes) - 1);
    }
    const bool any = !notes.empty();
    archive.if_present("notes", notes, any).if_present("noted", noted, any);
    archive.if_present("note_of", note_of, any).check(noted.size() == note_of.size());
    archive.check_below(note_of, length(notes));
    archive.count("issued", pending.issued_).count("expired", pending.expired_);
    archive("last_expired", pending.last_expired_)("ids", ids);
    transfer_rounds(archive, pending.rounds_,
                    [&](Index slot) { return pending.tickets_[slot].open; });
    if (!archive.loading()) return;
    archive.check_below(ids, pending.issued_);
    archive.check(length(ids) == pending.rounds_.size() && std::is_sorted(ids.begin(), ids.end()));
    for (const Index id : ids) pending.tickets_.push_back({id, true});
    pending.open_count_ = length(ids);
    for (std::size_t k = 0; k < noted.size(); ++k) pending.annotate(noted[k], notes[note_of[k]]);
  }
};

template <>
struct Stored<Ledger> {
  static void section(Archive& archive, Ledger& ledger) {
    archive.section("ledger", 1, [&] {
      archive("random", ledger.random_).count("observed", ledger.observed_);
      Stored<Pending>::transfer(archive, ledger.pending_);
    });
  }
};

template <>
struct Stored<Column> {
  static void transfer(Archive& archive, Column& column) {
    archive("name", column.name)("categories", column.categories);
  }
};

template <>
struct Stored<Exposure> {
  static void transfer(Archive& archive, Exposure& exposure) {
    std::vector<RewardSummary> own, first;
    for (const Exposure::Tally& tally : exposure.tallies_) {
      own.push_back(tally.own);
      first.push_back(tally.first);
    }
    archive("own", own)("first", first)("range", exposure.range_)
        .count("slates", exposure.slates_)
        .check(own.size() == first.size());
    for (std::size_t j = 0; j < own.size() && archive.loading(); ++j)
      exposure.tallies_.push_back({own[j], first[j]});
  }
};

template <>
struct Stored<Policy> {
  static void sections(Archive& archive, Policy& policy) {
    std::optional<Layout>& layout = policy.chooser_.layout;
    bool playing = policy.chooser_.playing;
    archive.section("progress", 2, [&] {
      archive("layout", layout)("playing", playing).check(layout || !playing);
      archive.count("epoch", policy.epoch_).count("epoch_end", policy.epoch_end_);
      archive.if_present("seen", policy.chooser_.seen).if_present("trace", policy.trace_);
      archive.if_present("exposure", policy.chooser_.exposure, !policy.exposure().empty());
      Vocabulary& vocabulary = policy.chooser_.vocabulary;
      archive.if_present("vocabulary", vocabulary,
                         vocabulary.context || vocabulary.items || vocabulary.names_columns());
    });
    if (archive.loading() && playing) {
      std::visit([&](const auto& learner) { learner.check_layout(*layout, 1); }, policy.learner_);
      policy.start(*layout);
    }
    Stored<Ledger>::section(archive, policy.ledger_);
    archive.check(playing || policy.pending() == 0);
    archive.section("schema", 1, [&] {
      Schema& schema = policy.schema_;
      archive("context", schema.context)("actions", schema.actions)("value", schema.value);
      archive("product_column", schema.product_column)
          .if_present("ranges", schema.ranges, schema.product_column.has_value());
      archive.if_present("bound_columns", schema.bound_columns, !schema.bound_columns.empty());
      archive.check((schema.ranges.size() == 0 || schema.ranges.cols() == 2) &&
                    (schema.bound_columns.empty() || schema.bound_columns.size() == 2));
      archive("unit_cost", schema.unit_cost)("cost_column", schema.cost_column);
      archive.if_present("interval", schema.interval)
          .check(schema.interval.empty() || schema.interval.size() == 2);
    });
    std::visit(
        [&](auto& learner) {
          using Kind = std::decay_t<decltype(learner)>;
          Stored<Kind>::sections(archive, learner, layout.value_or(Layout()), playing);
        },
        policy.learner_);
  }
};

}  // namespace ivbandit::detail
