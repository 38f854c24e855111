// How a policy's vocabulary and its trace of rewards are saved.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ivbandit/data/reward_trace.hpp"
#include "ivbandit/data/vocabulary.hpp"
#include "ivbandit/saving/archive.hpp"

namespace ivbandit::detail {

template <>
struct Stored<RecordEncoder> {
  static void transfer(Archive& archive, RecordEncoder& encoder) {
    std::vector<std::string> names, values;
    std::vector<Index> columns;
    std::vector<double> origins;
    for (const auto& [key, slot] : encoder.slots_) {
      names.push_back(key.first);
      values.push_back(key.second);
      columns.push_back(slot.column);
      origins.push_back(slot.origin);
    }
    archive.count("width", encoder.width_).count("shared", encoder.shared_);
    archive.count("used", encoder.used_)("names", names)("values", values);
    archive("columns", columns)("origins", origins);
    // A file without this flag has the text itself, which is digested as it is read.
    if (archive.loading()) encoder.is_of_table_ = encoder.shared_ == 0;
    archive.if_present("is_of_table", encoder.is_of_table_).if_present("lengths", encoder.lengths_);
    bool digested = !archive.loading();
    archive.if_present("digested", digested, !encoder.is_of_table());
    archive.check(encoder.width_ <= limits::kColumns &&
                  encoder.used_ + encoder.shared_ <= encoder.width_);
    archive.check(values.size() == names.size() && columns.size() == names.size() &&
                  origins.size() == names.size());
    archive.check_below(columns, encoder.used_);
    for (std::size_t k = 0; k < names.size() && archive.loading(); ++k) {
      archive.check(values[k].empty() || values[k][0] == '=' || values[k][0] == '#');
      RecordEncoder::Key key{names[k], values[k]};
      if (!digested && !encoder.is_of_table())
        key = values[k].empty() ? RecordEncoder::Key(RecordEncoder::digest_of(names[k]), "")
                                : RecordEncoder::key_of(names[k], values[k].substr(1));
      encoder.slots_[key] = {columns[k], origins[k]};
    }
  }
};

template <>
struct Stored<Vocabulary> {
  static void transfer(Archive& archive, Vocabulary& vocabulary) {
    const auto encoder = [&](const char* name, Vocabulary::Encoder& shared) {
      std::optional<RecordEncoder> own;
      if (shared) own = *shared;
      archive(name, own);
      if (own && archive.loading()) shared = std::make_shared<const RecordEncoder>(*own);
    };
    encoder("context", vocabulary.context);
    encoder("items", vocabulary.items);
    archive("items_have_features", vocabulary.items_have_features)
        .if_present("keys_are_names", vocabulary.keys_are_names);
    archive.count("unfamiliar", vocabulary.unfamiliar);
    archive.if_present("action_names", vocabulary.action_names, vocabulary.names_columns());
    archive.if_present("instrument_names", vocabulary.instrument_names, vocabulary.names_columns());
  }
};

template <>
struct Stored<RewardTrace> {
  static void transfer(Archive& archive, RewardTrace& trace) {
    archive("least", trace.least_)("rolling", trace.rolling_)("last", trace.last_);
    archive.count("repeats", trace.repeats_).count("changes", trace.changes_);
  }
};

}  // namespace ivbandit::detail
