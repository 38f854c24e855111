// How evidence over tensor features is saved. It has been built from its settings and its inputs.
#pragma once

#include "ivbandit/evidence/rows/row_evidence.hpp"
#include "ivbandit/saving/stored/posterior.hpp"

namespace ivbandit::detail {

template <>
struct Stored<Catalogue> {
  static void transfer(Archive& archive, Catalogue& catalogue) {
    archive("shown", catalogue.versions_).if_present("arms", catalogue.arms_);
    std::map<Index, Index> firsts, times;
    for (const auto& [key, item] : catalogue.items_) {
      firsts[key] = item.first_version;
      times[key] = item.offered_at;
    }
    archive.if_present("first_versions", firsts).if_present("offered_at", times);
    if (!archive.loading()) return;
    for (const auto& [key, first] : firsts) {
      archive.check(catalogue.has(first) && times[key] >= 0);
      catalogue.items_[key] = {first, times[key]};
    }
    for (const auto& [version, key] : catalogue.arms_) archive.check(firsts.count(key) > 0);
    const Index columns = catalogue.columns_;
    for (const auto& [key, shown] : catalogue.versions_) {
      if (is_named(key)) {
        archive.check(is_keyed(key) || (key < columns && columns <= limits::kNumberedArms));
      } else {
        archive.check(length(shown) >= columns && Pairs::are_sound(Span<double>(shown).segment(
                                                      columns, length(shown) - columns)));
      }
    }
  }
};

// A table of points, and beside it a table of their rewards' counts, means and squares.
template <>
struct Stored<RewardRows> {
  static void transfer(Archive& archive, RewardRows& rows) {
    const Index columns = rows.points_.columns();
    RowMatrix rewards(rows.size(), 3);
    for (Index i = 0; i < rows.size(); ++i)
      rewards.row(i) << rows.rewards_[i].count, rows.rewards_[i].mean, rows.rewards_[i].squares;
    archive("points", rows.points_)("rewards", rewards);
    std::vector<double> pairs(rows.pairs_.data(), rows.pairs_.data() + rows.pairs_.size());
    archive.if_present("pairs", pairs).if_present("pair_ends", rows.pair_ends_);
    if (!archive.loading()) return;
    rows.pairs_.append(Span<double>(pairs));
    Index first = 0;
    for (const Index end : rows.pair_ends_) {
      archive.check(end >= first && end <= length(pairs));
      archive.check(Pairs::are_sound(Span<double>(pairs).segment(first, end - first)));
      first = end;
    }
    archive.check(length(rows.pair_ends_) <= rows.size());
    archive.check_shape(rewards, rows.size(), 3);
    archive.check(rows.points_.columns() == columns);
    for (Index i = 0; i < rows.size(); ++i) {
      archive.check(rewards(i, 0) > 0 && rewards(i, 0) < kLargestValue);
      archive.check(std::abs(rows.points_.view()(i, columns - 1)) <=
                    static_cast<double>(limits::kRounds));
      rows.rewards_.push_back({rewards(i, 0), rewards(i, 1), rewards(i, 2)});
    }
  }
};

template <>
struct Stored<PartSums> {
  static void transfer(Archive& archive, PartSums& sums) {
    archive("squares", sums.squares)("rows", sums.rows)("within", sums.within);
    std::vector<Index> levels, ages;
    std::vector<double> weights, totals;
    for (const auto& [level, own] : sums.levels) {
      levels.push_back(level);
      weights.push_back(own.weight);
      totals.push_back(own.sum);
      ages.push_back(own.age);
    }
    archive("levels", levels)("level_weights", weights)("level_sums", totals)("level_ages", ages);
    if (!archive.loading()) return;
    archive.check(weights.size() == levels.size() && totals.size() == levels.size() &&
                  ages.size() == levels.size());
    archive.check_below(ages, limits::kRounds);
    for (std::size_t k = 0; k < levels.size(); ++k) {
      if (weights[k] > 0) sums.levels[levels[k]] = {weights[k], totals[k], ages[k]};
    }
  }

  static void check(const Archive& archive, const PartSums& sums, Index features) {
    archive.check_shape(sums.squares, features + 1, features + 1);
    archive.check(sums.rows >= 0 && sums.rows < kLargestValue);
  }
};

template <>
struct Stored<RowRecord> {
  // Any sums are over these features.
  static void transfer(Archive& archive, RowRecord& record, const TensorFeaturesPtr& features) {
    archive("catalogue", record.catalogue_)("kept", record.kept_)("anchors", record.anchors_);
    archive("summary", record.all_.summary)("range", record.all_.range)("values",
                                                                        record.all_.values.first);
    archive.count("rewards", record.rewards_).count("offers_seen", record.offers_seen_);
    bool summed = record.has_older();
    bool logged = record.logged_.features != nullptr;
    archive("newest_weight", record.newest_weight_)("summed", summed)("logged", logged);
    archive.count("logged_rewards", record.logged_rewards_)("signs", record.all_.signs);
    archive("doses", static_cast<RewardRange&>(record.doses_));
    for (const RewardRows* rows : {&record.kept_, &record.anchors_}) {
      for (Index i = 0; i < rows->size(); ++i)
        archive.check(record.catalogue_.has(rows->version(i)));
    }
    const bool anchored = summed || logged;
    archive.check(record.newest_weight_ >= 1 && anchored == (record.anchors_.size() > 0) &&
                  (record.rewards_ > 0) == (anchored || record.kept_.size() > 0) &&
                  (!anchored || features != nullptr) && record.logged_rewards_ <= record.rewards_);
    archive.check(record.doses_.empty() == (record.rewards_ == 0 || !record.inputs_.dose()));

    if (logged) {
      archive("logged_sums", record.logged_.pooled);
      if (archive.loading()) record.logged_.features = features;
      Stored<PartSums>::check(archive, record.logged_.pooled, features->pairs());
    }
    archive.if_present("closed_at", record.closed_at_)
        .check(record.closed_at_ >= 0 && record.closed_at_ <= record.live_rewards());
    bool closed = record.closed_.features != nullptr;
    archive.if_present("closed", closed).check(summed || !closed);
    const auto transfer_sums = [&](RowSums& sums) {
      archive("own_sums", sums.own)("pooled_sums", sums.pooled);
      if (archive.loading()) sums.features = features;
      Stored<PartSums>::check(archive, sums.pooled, features->pairs());
      for (const auto& [key, own] : sums.own) {
        Stored<PartSums>::check(archive, own, features->size());
        archive.check(record.catalogue_.has(record.catalogue_.first_version(key)));
      }
    };
    if (summed) transfer_sums(record.older_);
    if (closed) archive.record("closed_sums", [&] { transfer_sums(record.closed_); });
  }
};

template <>
struct Stored<RowEvidence> {
  static void transfer(Archive& archive, RowEvidence& evidence, Posterior& posterior) {
    RowTuning& tuning = evidence.tuning_;
    archive.record("record", [&] {
      Stored<RowRecord>::transfer(archive, evidence.record_, posterior.tensor);
    });
    archive("multiples", tuning.variances.multiples)("noise", tuning.variances.noise);
    archive("usual_noise", tuning.variances.usual_noise)("has_unfitted", evidence.has_unfitted_);
    archive.count("fitted_at", evidence.fitted_at_).count("chosen_at", tuning.chosen_at);

    archive.if_present("idle_columns", tuning.variances.idle_columns)
        .if_present("weighed_at", tuning.weighed_at);
    archive.if_present("had_windfall", tuning.had_windfall);
    if (tuning.picks_link) archive.count("compared_at", tuning.compared_at);
    PastRounds& waiting = evidence.waiting_;
    archive.record("waiting", [&] {
      archive("contexts", waiting.contexts)("actions", waiting.actions);
      archive("rewards", waiting.rewards)("instruments", waiting.instruments);
    });
    const Layout& layout = evidence.record_.inputs().layout;
    if (const Index rows = waiting.rewards.size(); rows > 0) {
      archive.check_shape(waiting.contexts, rows, layout.context);
      archive.check_shape(waiting.actions, rows, layout.action);
      archive.check(waiting.instruments.rows() == rows);
    }
    archive.check(!posterior.features &&
                  tuning.variances.multiples.size() == TensorBlocks::kCount &&
                  evidence.fitted_at_ <= evidence.record_.live_rewards());
    archive.check(tuning.variances.multiples[TensorBlocks::shared(0, 0)] > 0 &&
                  tuning.weighed_at >= 0);
    archive.check(layout.action > 0 || (posterior.empty() && evidence.record_.rewards() == 0));
  }
};

}  // namespace ivbandit::detail
