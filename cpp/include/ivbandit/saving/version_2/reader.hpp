// Turns the sections of format version 2 into those of version 3. It is frozen, and it names none
// of the library's classes, so that they are free to change.
//
// Version 2 had the evidence, the tuning and the posterior of a kernel in sections of their own,
// and all else in "models". Which of its parts ran depended on the order of calls, so this writes
// the profile whose plan has the same parts.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "ivbandit/saving/document.hpp"

namespace ivbandit::detail::version_2 {

class Reader {
 public:
  explicit Reader(Document document) : document_(std::move(document)) {}

  Document read() {
    const std::string kind = fields("kind")["name"].text;
    if (kind == "DIVELS") add("posterior", kernel_posterior(take("posterior")));
    if (kind != "DIVELS" && has("tuning")) read_learners();
    return std::move(document_);
  }

 private:
  auto find(std::string_view name) {
    return std::find_if(document_.begin(), document_.end(),
                        [&](const Section& section) { return section.name == name; });
  }
  bool has(std::string_view name) { return find(name) != document_.end(); }

  Value& fields(std::string_view name) {
    require_whole(has(name));
    return find(name)->fields;
  }

  Value take(std::string_view name) {
    Value result = std::move(fields(name));
    require_whole(find(name)->version == 1);
    document_.erase(find(name));
    return result;
  }

  void add(const char* name, Value fields) { document_.push_back({name, 1, std::move(fields)}); }

  static bool take_flag(Value& from, std::string_view name) {
    return from.has(name) && from.take(name).integer() != 0;
  }

  static void rename(Value& record, std::string_view from, std::string_view to) {
    if (record.has(from)) record.set(to, record.take(from));
  }

  static Value kernel_posterior(Value old) {
    Value response;
    response.set("family", std::string("gaussian")).set("unit", 1.0);
    response.set("centre", old.take("offset")).set("scale", old.take("scale"));
    rename(old, "mean", "theta");
    rename(old, "noise", "nuisance_features");
    return std::move(old.set("response", std::move(response)));
  }

  static Value learner(Value posterior, Value evidence, bool owes_refit = false,
                       bool owes_room = false) {
    Value result;
    result.set("posterior", std::move(posterior)).set("evidence", std::move(evidence));
    return std::move(
        result.set("owes_refit", Index{owes_refit}).set("owes_room", Index{owes_room}));
  }

  // Rows had no pairs, and each of their columns stood in one of these lists.
  static void count_columns(Value& features, Index if_none) {
    std::vector<Index> columns = features["levels"].integers;
    columns.insert(columns.end(), features["constants"].integers.begin(),
                   features["constants"].integers.end());
    for (Value& column : features["dense"].items) columns.push_back(column["index"].integer());
    const Index last = columns.empty() ? -1 : *std::max_element(columns.begin(), columns.end());
    require_whole(last < std::numeric_limits<Index>::max());
    features.set("fixed", last < 0 ? if_none : last + 1);
  }

  // Effects and sums stood in the order of the context's levels, and did not name them.
  static void name_levels(Value& posterior, Value& record) {
    if (!posterior.has("features")) return;
    count_columns(posterior["features"]["context"], 0);
    count_columns(posterior["features"]["action"], -1);
    const Value levels = posterior["features"]["context"]["levels"];
    posterior["levels"].set("levels", levels);
    for (Value& part : posterior["own_parts"]["values"].items) part["levels"].set("levels", levels);
    const auto name = [&](Value& sums) {
      sums.set("levels", levels).set("level_ages", std::vector<Index>(levels.integers.size()));
    };
    for (const char* sums : {"logged_sums", "pooled_sums"}) {
      if (record.has(sums)) name(record[sums]);
    }
    if (!record.has("own_sums")) return;
    for (Value& sums : record["own_sums"]["values"].items) name(sums);
  }

  static Value rows_learner(Value old) {
    Value posterior = old.take("posterior");
    name_levels(posterior, old["evidence"]);
    old["multiples"].reals.push_back(1);  // For the crossed levels.

    rename(posterior, "features", "tensor");
    rename(posterior, "shared", "theta");
    rename(posterior, "fitted_shared", "given");
    rename(old, "evidence", "record");
    Value task = old.moved("slices held");
    const bool owes_room = take_flag(old, "makes_room");
    Value result = learner(std::move(posterior), std::move(old), task.has("slices"), owes_room);
    return std::move(result.absorb(std::move(task)));
  }

  Value points_learner(Value evidence, Value tuning, Value posterior) {
    rename(evidence, "likelihood", "record");
    if (has("confidence_set")) evidence.set("confidence_set", take("confidence_set"));
    return learner(std::move(posterior), std::move(evidence.absorb(std::move(tuning))));
  }

  // Returns whether the link is in use. Then the posterior's trust becomes the link's.
  static bool read_link(Value linked, Value& evidence, Value& posterior) {
    const bool in_use = linked.has("regression");
    Value long_logs(Value::Kind::kList);
    if (linked.has("long_log")) long_logs.items.push_back(linked.take("long_log"));
    const std::vector<Index> places(long_logs.items.size(), 0);
    linked.set("long_logs", Value().set("keys", places).set("values", std::move(long_logs)));
    rename(linked, "fitted_at", "expanded_at");
    rename(linked, "logged", "past");
    rename(linked, "variances", "unsolved");
    if (in_use) posterior.moved("trust");
    posterior.absorb(linked.moved("trust"));
    evidence.set("linked", std::move(linked));
    return in_use;
  }

  // Writes the sections of the learners over whole rounds.
  void read_rounds(Value evidence, Value tuning, Value posterior, std::optional<Value> linked,
                   bool fits_offers) {
    rename(evidence, "rounds", "record");
    Value logs(Value::Kind::kList);
    if (evidence.has("log")) logs.items.push_back(evidence.take("log"));
    if (Value& record = evidence["record"]; record.has("sums")) {
      evidence.set("features", Value(record["sums"]["primal"]));
    } else if (!logs.items.empty()) {
      evidence.set("features", logs.items[0]["design"]["primal"]);
    }
    posterior.absorb(tuning.moved("trust"));
    Value offers = tuning.moved("offer_variances");
    evidence.set("logs", std::move(logs))
        .set("may_link", Index{linked.has_value()})
        .absorb(std::move(tuning));
    const bool is_linked = linked && read_link(std::move(*linked), evidence, posterior);
    std::optional<Value> choices;
    if (has("choices")) choices = kernel_posterior(take("choices"));
    if (fits_offers) {
      Value copy = evidence;
      if (choices) copy.moved("priors noises");
      if (choices) copy.absorb(offers.take("offer_variances"));
      add("earnings", learner(choices.value_or(posterior), std::move(copy)));
    }
    Value effects = learner(std::move(posterior), std::move(evidence));
    if (choices && !fits_offers && !is_linked) effects.set("explored", std::move(*choices));
    add("effects", std::move(effects));
  }

  void read_learners() {
    const bool has_models = has("models");
    Value models = has_models ? take("models") : Value();
    Value evidence = take("evidence");
    Value tuning = take("tuning");
    Value posterior = kernel_posterior(take("posterior"));
    const bool runs_kernel = !has_models || take_flag(models, "runs_kernel_model");
    const bool runs_rows = take_flag(models, "runs_arm_model");
    const bool reads_instruments = take_flag(models, "reads_instruments");
    const bool dose = take_flag(models, "dose");
    const bool declined =
        (evidence.has("rounds") && evidence["rounds"]["noncompliance"].integer() != 0) ||
        (runs_kernel && runs_rows && !reads_instruments);
    // What one model had told the other stood as a log of the kernel's, and stays one.
    const bool kernel_has_log = !take_flag(models, "log_is_own") && evidence.has("log");
    const auto count_of_rows = [&](const char* name) {
      return runs_rows ? models["arm_model"]["evidence"][name].integer() : 0;
    };
    const bool rows_have_log =
        count_of_rows(fields("progress")["playing"].integer() != 0 ? "logged_rewards" : "rewards") >
        0;
    Value& options = fields("options");
    const bool maximises_reward = !options.has("target") || options["target"].text == "reward";

    Value profile;
    profile.set("dose", Index{dose}).set("has_logged_doses", Index{dose && rows_have_log});
    profile.set("has_log", Index{kernel_has_log || rows_have_log});
    profile.set("has_confounded_log", Index{count_of_rows("logged_rewards") > 0})
        .set("needs_kernel", Index{!runs_rows});
    profile.set("has_declined_offers", Index{declined});
    profile.set("arms_differ",
                Index{reads_instruments && (options.has("kernel") || kernel_has_log)});
    profile.set("tested_at", has_models ? models.take("tested_at") : Value(Index{0}));
    add("profile", std::move(profile));

    std::optional<Value> linked;
    if (take_flag(models, "may_link")) linked = models.take("linked");
    if (declined) linked.reset();
    if (runs_rows)
      add(runs_kernel ? "earnings" : "effects", rows_learner(models.take("arm_model")));
    require_whole(models.items.empty());
    if (!runs_kernel) return;
    if (evidence.has("likelihood"))
      return add("effects",
                 points_learner(std::move(evidence), std::move(tuning), std::move(posterior)));
    read_rounds(std::move(evidence), std::move(tuning), std::move(posterior), std::move(linked),
                declined && maximises_reward && !runs_rows);
  }

  Document document_;
};

}  // namespace ivbandit::detail::version_2
