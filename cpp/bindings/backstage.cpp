#include "records.hpp"
#include "rounds.hpp"

namespace ivbandit::bindings {

using detail::Backstage;

// A proposal travels as one row of numbers: [arm, density, within, probabilities]. In a slate,
// `within` holds [the place, the places, whether it is shuffled, 0].
inline constexpr Index kDrawNumbers = 6;

inline void pack(const detail::Proposal& made, std::vector<double>& row) {
  row.insert(row.end(), {static_cast<double>(made.draw.arm), made.draw.density});
  const auto [place, places, is_shuffled] = made.draw.place;
  const auto within =
      places == 0 ? made.draw.within
                  : std::array<double, 4>{static_cast<double>(place), static_cast<double>(places),
                                          is_shuffled ? 1.0 : 0.0};
  row.insert(row.end(), within.begin(), within.end());
  row.insert(row.end(), made.probabilities.begin(), made.probabilities.end());
}

inline detail::Proposal unpacked(Span<double> row) {
  detail::require(row.size() > kDrawNumbers, "the decision is cut short");
  detail::require_finite(row, "the decision");
  detail::require_between<double>(row[0], 0, limits::kArms, "the decision's arm");
  detail::Proposal made{{static_cast<Index>(row[0]), row[1], {row[2], row[3], row[4], row[5]}},
                        {row.begin() + kDrawNumbers, row.end()}};
  if (made.draw.density > 0) return made;
  for (const double number : {row[2], row[3]})
    detail::require_between<double>(number, 0, limits::kPlaces, "the decision's place");
  made.draw.place = {static_cast<Index>(row[2]), static_cast<Index>(row[3]), row[4] != 0};
  return made;
}

// For n rounds of k places each.  draws: (n k, 6 + K),  rewards: (n k),  taken: (n), or -1 where
// the choice was followed. Returns the reason for each round that the policy refused.
inline std::vector<std::string> learn(Policy& policy, py::handle given, py::handle given_draws,
                                      py::handle given_rewards, py::handle given_taken) {
  const Rounds rounds = rounds_of(given);
  const MatrixView draws = table(given_draws);
  const Span<double> rewards = span(given_rewards);
  const Span<Index> taken = span<Index>(given_taken);
  detail::require(rounds.size > 0 && taken.size() == rounds.size &&
                      draws.rows() == rewards.size() && draws.rows() % rounds.size == 0,
                  "the decisions do not belong to their rounds");
  const Index places = draws.rows() / rounds.size;
  return released(1, [&](const Execution& run) {
    std::vector<std::string> refusals;
    for (Index i = 0; i < rounds.size; ++i) {
      run.checkpoint();
      try {
        for (Index j = i * places; j < (i + 1) * places; ++j)
          Backstage::learn(policy, rounds.segment(i, 1), unpacked(draws.row(j)), rewards[j],
                           taken[i] < 0 ? std::nullopt : std::optional(taken[i]), run);
      } catch (const std::invalid_argument& refusal) {
        refusals.emplace_back(refusal.what());
      }
    }
    return refusals;
  });
}

// What a decision log writes of a reward.
inline py::object log_entry(Policy& policy, Index id, const detail::RewardedRound& round) {
  std::vector<double> doses;  // The actions, if each is one number.
  for (Index a = 0; a < round.arms() && round.actions[0].size() == 1; ++a)
    doses.push_back(round.actions[a][0]);
  std::vector<double> draw;
  pack(detail::Proposal::of(round), draw);
  return named("id"_a = id, "draw"_a = to_array<double>(draw), "taken"_a = round.taken,
               "doses"_a = doses, "reward"_a = round.reward, "context"_a = to_array(round.context),
               "instrument"_a = to_array(round.instrument(round.chosen)),
               "note"_a = Backstage::pending(policy).note(id));
}

inline void bind_books(py::class_<Policy>& policies) {
  policies
      .def(  // The list is appended to, and must outlive the policy's use of it.
          "log_decisions",
          [](Policy& policy, py::handle entries) {
            if (entries.is_none()) return policy.record_events({});
            policy.record_events([entries, &policy](const detail::Event& event) {
              if (event.kind != detail::Event::Kind::kRewarded) return;
              const WithGil gil;
              entries.attr("append")(log_entry(policy, event.id, event.round));
            });
          },
          py::keep_alive<1, 2>())
      .def("inspect",
           [](Policy& policy, py::handle ids, py::handle rewards, py::handle taken) {
             py::list entries;
             Backstage::inspect(policy, span<Index>(ids), span(rewards), span<Index>(taken),
                                [&](Index id, const detail::RewardedRound& round) {
                                  entries.append(log_entry(policy, id, round));
                                });
             return entries;
           })
      .def("annotate",
           [](Policy& policy, Index id, const std::string& text) {
             Backstage::pending(policy).annotate(id, text);
           })
      .def("note", [](Policy& policy, Index id) { return Backstage::pending(policy).note(id); })
      .def("is_open",
           [](Policy& policy, Index id) { return Backstage::pending(policy).is_open(id); })
      .def("first_open",
           [](Policy& policy, Index from) { return Backstage::pending(policy).first_open(from); })
      .def("withdraw",
           [](Policy& policy, Index from) { Backstage::pending(policy).withdraw(from); })
      .def("skip_ids", [](Policy& policy, Index count) { Backstage::pending(policy).skip(count); })
      .def("recognises", [](Policy& policy, py::handle rewards) {
        return Backstage::trace(policy).recognises(span(rewards));
      });
}

void bind_backstage(py::module_& module, py::class_<Policy>& policies) {
  bind_class<detail::Vocabulary>(module, "Vocabulary")
      .def_readwrite("action_names", &detail::Vocabulary::action_names)
      .def_readwrite("instrument_names", &detail::Vocabulary::instrument_names);
  module.attr("DRAW_NUMBERS") = kDrawNumbers;
  module.attr("MOST_ITEMS") = limits::kItems;
  module.attr("MOST_LISTED") = limits::kListed;
  bind_books(policies);
  policies.def("keep", &Backstage::keep)
      .def("with_columns",
           [](const Policy& policy, const py::dict& context, py::handle usual) {
             std::vector<Column> columns;
             for (const auto& [name, categories] : context)
               columns.push_back(
                   {name.cast<std::string>(), categories.cast<std::vector<std::string>>()});
             detail::Vocabulary next = Backstage::vocabulary(policy);
             next.context = std::make_shared<const detail::RecordEncoder>(
                 detail::RecordEncoder::of_table(columns, span(usual)));
             return next;
           })
      .def("has_started", &Backstage::has_started)
      .def("start",
           [](Policy& policy, py::handle round) { Backstage::show(policy, rounds_of(round)); })
      .def("propose",
           [](const Policy& policy, py::handle given, Index places, Index waiting,
              std::uint64_t seed, const std::string& id, double holdout) {
             const Rounds round = rounds_of(given);
             const std::uint64_t own = detail::seed_for(seed, id);
             const bool is_held_out = detail::is_held_out(own, holdout);
             std::vector<double> draw;
             for (const detail::Proposal& made :
                  is_held_out ? Backstage::propose_uniform(policy, round, places, own)
                              : Backstage::propose(policy, round, places, waiting, own))
               pack(made, draw);
             return py::make_tuple(to_array<double>(draw), is_held_out);
           })
      .def("as_it_stands",
           [](const Policy& policy, py::handle given, Index places) {
             const Rounds rounds = rounds_of(given);
             return to_array<double>(released(1, [&](const Execution& run) {
               return Backstage::probabilities(policy, rounds, places, run);
             }));
           })
      .def("require_places", &Backstage::require_places)
      .def("check_outcome", &Backstage::check_outcome)
      .def("learn", &learn);
}

}  // namespace ivbandit::bindings
