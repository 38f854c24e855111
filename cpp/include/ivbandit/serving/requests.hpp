// A service's requests as rounds, and its events as bytes.
#pragma once

#include <string>
#include <vector>

#include "ivbandit/policies/backstage.hpp"
#include "ivbandit/saving/archive.hpp"
#include "ivbandit/saving/container.hpp"
#include "ivbandit/serving/service.hpp"

namespace ivbandit::detail {

// The request and the schema must outlive it.
class RequestRound {
 public:
  // `reader` is a policy or a snapshot.
  template <typename Reader>
  RequestRound(const Request& request, const Reader& reader, const Schema& schema) {
    const int kinds = (request.arms > 0 ? 1 : 0) + (request.actions.empty() ? 0 : 1) +
                      (request.items.empty() ? 0 : 1) + (request.interval.empty() ? 0 : 1);
    require(kinds == 1 || (kinds == 0 && (schema.actions.size() > 0 || !schema.interval.empty())),
            "a request needs one of arms, actions, items and interval");
    require(request.context.empty() || request.record.empty(),
            "a request takes a context or a record, but not both");
    if (!request.items.empty()) check_offer(request.items);
    const bool named = !request.record.empty() ||
                       (request.context.empty() && Backstage::vocabulary(reader).context);
    rows = Backstage::encode(reader, {&request.record, named ? 1 : 0}, request.items);
    if (!request.actions.empty()) rows.actions = table_of(request.actions);

    round.contexts = named ? MatrixView(rows.contexts) : row_of(request.context);
    if (rows.actions.size() > 0) round.actions = rows.actions;
    round.context_pairs = rows.context_pairs;
    round.item_keys = rows.item_keys;
    round.instruments = row_of(request.instrument);
    round.value = row_of(request.value);
    round.cost = row_of(request.cost);
    round.available = row_of(request.available);
    round.interval = row_of(request.interval);
    if (request.unit_cost) round.unit_cost = {&*request.unit_cost, 1, 1};
    if (kinds == 0) offer_own(request, schema);
    round.arms = request.arms > 0 ? static_cast<Index>(request.arms) : round.actions.rows();
    if (request.arms > 0)
      round.one_hot_columns = reader.action_columns() > 0 ? reader.action_columns() : round.arms;
  }
  RequestRound(const RequestRound&) = delete;
  RequestRound(RequestRound&&) = delete;
  RequestRound& operator=(const RequestRound&) = delete;
  RequestRound& operator=(RequestRound&&) = delete;
  ~RequestRound() = default;

  static Choice choice_of(std::vector<Proposal> places) {
    const Draw& draw = places[0].draw;
    const double probability = draw.density > 0 ? draw.density : places[0].probabilities[draw.arm];
    Choice choice{
        static_cast<std::size_t>(draw.arm), probability, draw.within[0], {}, draw.within[1]};
    if (draw.place.count == 0) {
      choice.probabilities = std::move(places[0].probabilities);
      return choice;
    }
    choice.is_shuffled = draw.place.is_shuffled;
    for (const auto& [own, probabilities] : places) {
      choice.arms.push_back(static_cast<std::size_t>(own.arm));
      choice.at_places.push_back(probabilities[own.arm]);
      choice.probabilities.insert(choice.probabilities.end(), probabilities.begin(),
                                  probabilities.end());
    }
    return choice;
  }

  Proposal proposal_at(const Choice& choice, Index place) const {
    const Index places = length(choice.arms);
    require(length(choice.probabilities) == places * round.arms,
            "the slate does not belong to its round");
    const auto first = choice.probabilities.begin() + place * round.arms;
    return {{static_cast<Index>(choice.arms[place]), 0, {}, {place, places, choice.is_shuffled}},
            {first, first + round.arms}};
  }

  Proposal proposal_of(const Choice& choice) const {
    Proposal made{{static_cast<Index>(choice.arm)}, choice.probabilities};
    if (round.interval.empty()) return made;
    const Cells cells = round.cells_of(0);
    made.draw.density = choice.probability;
    made.draw.within = {choice.action, choice.alternative, cells.low, cells.high};
    return made;
  }

  Encoded rows;
  Rounds round;

 private:
  static MatrixView row_of(const std::vector<double>& values) {
    return values.empty() ? MatrixView() : MatrixView(values.data(), 1, length(values));
  }

  static RowMatrix table_of(const std::vector<std::vector<double>>& listed) {
    RowMatrix table(length(listed), length(listed[0]));
    for (Index a = 0; a < table.rows(); ++a) {
      require(length(listed[a]) == table.cols(), "the actions' rows must be equally long");
      table.row(a) = Span<double>(listed[a]).vector();
    }
    return table;
  }

  static std::array<double, 2> interval_for(const Request& request, const Schema& schema) {
    Index product = -1, first = 0;
    for (const auto& [name, categories] : schema.context) {
      const auto given = request.record.find(name);
      for (Index k = 0; k < length(categories) && name == schema.product_column; ++k) {
        if (given != request.record.end()
                ? given->second.text == categories[k]
                : first + k < length(request.context) && request.context[first + k] == 1)
          product = k;
      }
      first += std::max<Index>(length(categories), 1);
    }
    std::array<double, 2> bounds{};
    for (std::size_t k = 0; k < schema.bound_columns.size(); ++k) {
      const auto given = request.record.find(schema.bound_columns[k]);
      require(given != request.record.end() && given->second.number, "the record lacks the bound '",
              schema.bound_columns[k], "'");
      bounds.at(k) = given->second.number.value_or(0);
    }
    return schema.interval_for(product, request.unit_cost.value_or(schema.unit_cost.value_or(0)),
                               bounds[0], bounds[1]);
  }

  void offer_own(const Request& request, const Schema& schema) {
    if (schema.actions.size() > 0) round.actions = schema.actions;
    if (!schema.interval.empty()) {
      own_interval_ = interval_for(request, schema);
      round.interval = {own_interval_.data(), 1, 2};
    }
    if (!round.value.empty() || request.unit_cost) return;
    require(!schema.cost_column, "this policy sets prices, so a request needs its unit_cost");
    if (schema.value.size() > 0) round.value = schema.value;
    if (schema.unit_cost) round.unit_cost = {&*schema.unit_cost, 1, 1};
  }

  std::array<double, 2> own_interval_{};
};

template <>
struct Stored<std::pair<std::string, Field>> {
  static void transfer(Archive& archive, std::pair<std::string, Field>& entry) {
    archive("name", entry.first)("text", entry.second.text)("number", entry.second.number);
    Field& field = entry.second;
    archive.if_present("is_list", field.is_list, field.is_list)
        .if_present("numbers", field.numbers, field.is_list)
        .if_present("tags", field.tags, field.is_list);
  }
};

template <>
struct Stored<Fields> {
  static void transfer(Archive& archive, Fields& fields) {
    std::vector<std::pair<std::string, Field>> listed(fields.begin(), fields.end());
    archive("fields", listed);
    if (archive.loading()) fields = {listed.begin(), listed.end()};
  }
};

template <>
struct Stored<Item> {
  static void transfer(Archive& archive, Item& item) {
    archive("name", item.name)("features", item.features);
  }
};

template <>
struct Stored<ServiceEvent> {
  static void section(Archive& archive, ServiceEvent& event) {
    archive.section("event", 1, [&] {
      archive.choice("kind", event.kind, {"chosen", "rewarded", "closed"});
      archive("id", event.id)("time", event.time)("reward", event.reward)("taken", event.taken);
      archive("observed", event.observed);
      Request& asked = event.request;
      archive("context", asked.context)("record", asked.record)("arms", asked.arms);
      archive("actions", asked.actions)("items", asked.items)("interval", asked.interval);
      archive("instrument", asked.instrument)("value", asked.value)("cost", asked.cost);
      archive("available", asked.available)("unit_cost", asked.unit_cost);
      Choice& made = event.choice;
      archive("arm", made.arm)("probability", made.probability)("action", made.action);
      archive("probabilities", made.probabilities)("alternative", made.alternative);
      const bool is_slate = asked.k > 0;
      archive.if_present("k", asked.k, is_slate)
          .if_present("slate", made.arms, is_slate)
          .if_present("at_places", made.at_places, is_slate);
      archive.if_present("is_shuffled", made.is_shuffled, is_slate)
          .if_present("rewards", event.rewards, !event.rewards.empty());
    });
  }
};

}  // namespace ivbandit::detail
