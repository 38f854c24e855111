#include "decision.hpp"
#include "ivbandit/ivbandit.hpp"
#include "options.hpp"
#include "records.hpp"
#include "rounds.hpp"

namespace ivbandit::bindings {

// The rounds from `first` on, and at most `most` of them.
inline Rounds piece_of(py::handle given, Index first, Index most) {
  const Rounds all = rounds_of(given);
  detail::require(first >= 0 && most >= 0 && first <= all.size, "no such rounds");
  return all.segment(first, std::min(most, all.size - first));
}

inline Index arms_of(const Rounds& rounds) {
  return rounds.interval.empty() ? rounds.arms : detail::Cells::kUsual;
}

inline void bind_intervals(py::module_& module) {
  module.def("check_intervals", [](py::handle given) {
    const MatrixView ends = table(given);
    for (Index i = 0; i < ends.rows(); ++i) Interval(ends(i, 0), ends(i, 1));
  });
  module.def("check_unit_costs", [](py::handle costs) {
    for (const double cost : span(costs)) static_cast<void>(Margin(cost));
  });
  module.def("nearest_arm", [](double low, double high, Index arms, double action) {
    return detail::nearest_arm({low, high}, arms, action);
  });
  // For checked rounds. An action outside its interval gets the cell after the last, of width 1.
  module.def("locate_actions", [](py::handle given, py::handle taken) {
    const Rounds rounds = rounds_of(given);
    const Span<double> actions = span(taken);
    detail::require(actions.size() == rounds.size, "expected an action for each round");
    std::vector<Index> places;
    std::vector<double> widths;
    RowMatrix middles(rounds.size, arms_of(rounds));
    for (Index i = 0; i < rounds.size; ++i) {
      const detail::Cells cells = rounds.cells_of(i);
      places.push_back(cells.holding(actions[i]));
      widths.push_back(places[i] < cells.count ? cells.width(places[i]) : 1);
      for (Index k = 0; k < cells.count; ++k) middles(i, k) = cells.middle(k);
    }
    return named("cells"_a = to_array<Index>(places), "widths"_a = to_array<double>(widths),
                 "middles"_a = to_table(middles));
  });
}

// What a policy and its snapshots both have.
template <typename Kind>
py::class_<Kind> bind_predictor(py::module_& module, const char* name) {
  return bind_class<Kind>(module, name)
      .def("predict",
           [](const Kind& item, py::handle given) {
             const Rounds rounds = rounds_of(given);
             return to_table(released(
                 1, [&](const Execution& run) { return item.predict_batch(rounds, run); }));
           })
      .def("predict_with_std",
           [](const Kind& item, py::handle given) {
             const Rounds rounds = rounds_of(given);
             const Predictions found = released(
                 1, [&](const Execution& run) { return item.predict_with_std(rounds, run); });
             return named("mean"_a = to_table(found.mean), "std"_a = to_table(found.std));
           })
      .def("probabilities",
           [](const Kind& item, py::handle given) {
             const Rounds rounds = rounds_of(given);
             std::vector<double> out;
             released(1, [&](const Execution& run) { item.probabilities(rounds, out, run); });
             return to_table({out.data(), rounds.size, arms_of(rounds)});
           })
      .def("best",
           [](const Kind& item, py::handle given) {
             const Rounds round = rounds_of(given);
             const Recommendation best =
                 released(1, [&](const Execution&) { return item.best(round); });
             return named("action"_a = best.action, "low"_a = best.low, "high"_a = best.high,
                          "value"_a = best.value, "arm"_a = best.arm);
           })
      .def("encode", &encode_records<Kind>)
      .def("vocabulary",
           [](const Kind& item) -> detail::Vocabulary {
             return detail::Backstage::vocabulary(item);
           })
      .def("reads_names",
           [](const Kind& item) { return detail::Backstage::vocabulary(item).context != nullptr; })
      .def("takes_any_record",
           [](const Kind& item) { return detail::Backstage::takes_any_record(item); })
      .def("numeric_columns",
           [](const Kind& item) {
             const auto encoder = detail::Backstage::vocabulary(item).context;
             return encoder ? encoder->numeric_columns() : std::vector<std::string>();
           })
      .def("action_columns", &Kind::action_columns);
}

// All the rewards count, or none. Ctrl-C stops a long batch, and a copy of the policy undoes it.
// Where that copy would cost more than the batch, Ctrl-C waits for the end.
inline void observe_wholly(Policy& policy, py::handle given_ids, py::handle given_rewards,
                           py::handle given_taken) {
  constexpr Index kShortBatch = 1024;
  constexpr Index kCopiesAReward = 64;  // Open decisions that are copied while a reward is learnt.
  const Span<Index> ids = span<Index>(given_ids);
  const Span<double> rewards = span(given_rewards);
  const Span<Index> taken = span<Index>(given_taken);
  released(1, [&](const Execution& run) {
    if (ids.size() <= std::max(kShortBatch, policy.pending() / kCopiesAReward))
      return policy.observe_batch(ids, rewards, taken);
    const std::unique_ptr<Policy> before = policy.fresh(policy.options().seed);
    *before = policy;
    try {
      policy.observe_batch(ids, rewards, taken, run);
      policy.after_observing(run);
    } catch (...) {
      policy = std::move(*before);
      throw;
    }
  });
}

inline void bind_playing(py::class_<Policy>& policies) {
  policies
      .def("check", [](const Policy& policy, py::handle given) { policy.check(rounds_of(given)); })
      .def("before_choosing",
           [](Policy& policy, py::handle given, Index first, Index most) {
             const Rounds rounds = piece_of(given, first, most);
             return released(
                 1, [&](const Execution& run) { return policy.before_choosing(rounds, run); });
           })
      .def("choose",
           [](Policy& policy, py::handle given, const py::type& type, const py::tuple& labels) {
             return to_python(policy.choose(rounds_of(given)), type, labels);
           })
      .def("choose_slate",
           [](Policy& policy, py::handle given, Index round, Index k) {
             const Slate made = policy.choose_slate(piece_of(given, round, 1), k);
             return named("id"_a = made.id, "arms"_a = to_array<Index>(made.arms),
                          "probabilities"_a = to_array<double>(made.probabilities),
                          "by_place"_a = to_table(made.by_place));
           })
      .def("choose_action",
           [](Policy& policy, py::handle given) {
             const IntervalDecision made = policy.choose_action(rounds_of(given));
             return named("id"_a = made.id, "action"_a = made.action, "density"_a = made.density);
           })
      .def("choose_batch",
           [](Policy& policy, py::handle given, Index first, Index count) {
             const Rounds rounds = piece_of(given, first, count);
             Decisions decisions;
             released(1,
                      [&](const Execution& run) { policy.choose_batch(rounds, decisions, run); });
             return named("arms"_a = to_array<Index>(decisions.arms),
                          "probabilities"_a = to_table(
                              {decisions.probabilities.data(), rounds.size, arms_of(rounds)}));
           })
      .def("choose_actions",
           [](Policy& policy, py::handle given, Index first, Index count) {
             const Rounds rounds = piece_of(given, first, count);
             IntervalDecisions drawn;
             released(1, [&](const Execution& run) { policy.choose_batch(rounds, drawn, run); });
             return named("actions"_a = to_array<double>(drawn.actions),
                          "densities"_a = to_array<double>(drawn.densities));
           })
      .def("observe", &Policy::observe)
      .def("observe_batch", &observe_wholly)
      .def("after_observing",
           [](Policy& policy) {
             if (policy.epoch_due())
               released(1, [&](const Execution& run) { policy.after_observing(run); });
           })
      .def("warm_start",
           [](Policy& policy, py::handle contexts, py::handle actions, py::handle rewards,
              py::handle instruments, py::handle context_pairs, py::handle item_keys,
              Index threads) {
             const Log log{table(contexts),    table(actions),       span(rewards),
                           table(instruments), table(context_pairs), table(item_keys)};
             released(threads, [&](const Execution& run) { policy.warm_start(log, run); });
           })
      .def(
          "end_epoch",
          [](Policy& policy) { released(1, [&](const Execution& run) { policy.end_epoch(run); }); })
      .def("epoch_due", &Policy::epoch_due);
}

// The list is appended to, and must outlive the policy's use of it.
inline void bind_reporting(py::class_<Policy>& policies) {
  policies.def(
      "on_warning",
      [](Policy& policy, py::handle messages) {
        if (messages.is_none()) return policy.on_warning({});
        policy.on_warning([messages](const std::string& message) {
          const WithGil gil;
          messages.attr("append")(message);
        });
      },
      py::keep_alive<1, 2>());
}

// rows: [product, unit cost, floor, ceiling].
inline py::object intervals_for(const Schema& schema, MatrixView rows) {
  detail::require(rows.cols() == 4, "expected a product, a cost and two bounds");
  RowMatrix ends(rows.rows(), 2);
  for (Index i = 0; i < rows.rows(); ++i) {
    const auto [low, high] =
        schema.interval_for(static_cast<Index>(rows(i, 0)), rows(i, 1), rows(i, 2), rows(i, 3));
    ends.row(i) << low, high;
  }
  return to_table(ends);
}

inline void bind_policy(py::module_& module) {
  bind_predictor<Snapshot>(module, "Snapshot");
  py::class_<Policy> policies = bind_predictor<Policy>(module, "Policy");
  bind_playing(policies);
  bind_reporting(policies);
  bind_backstage(module, policies);
  policies
      .def("schema",
           [](const Policy& policy) {
             py::dict context;
             for (const Column& column : policy.schema().context)
               context[py::str(column.name)] = column.categories;
             return named(
                 "context"_a = context, "actions"_a = to_table(policy.schema().actions),
                 "value"_a = to_array(policy.schema().value),
                 "interval"_a = policy.schema().interval, "unit_cost"_a = policy.schema().unit_cost,
                 "cost_column"_a = policy.schema().cost_column,
                 "product_column"_a = policy.schema().product_column,
                 "bound_columns"_a = policy.schema().bound_columns,
                 "intervals_for"_a = py::cpp_function([schema = policy.schema()](py::handle rows) {
                   return intervals_for(schema, table(rows));
                 }));
           })
      .def("set_schema",
           [](Policy& policy, const py::dict& context, py::handle actions, py::handle values,
              const std::vector<double>& interval, std::optional<double> unit_cost,
              const std::optional<std::string>& cost_column) {
             Schema schema{
                 {},         table(actions).matrix(), span(values).vector(), interval, unit_cost,
                 cost_column};
             for (const auto& [name, categories] : context)
               schema.context.push_back(
                   {name.cast<std::string>(), categories.cast<std::vector<std::string>>()});
             policy.schema() = std::move(schema);
           })
      .def("narrow_interval",
           [](Policy& policy, const std::optional<std::string>& product, py::handle ranges,
              const std::vector<std::string>& bounds) {
             Schema& schema = policy.schema();
             schema.product_column = product;
             schema.ranges = table(ranges).matrix();
             schema.bound_columns = bounds;
           })
      .def("snapshot", &Policy::snapshot)
      .def("branch", &Policy::branch)
      .def("epoch", &Policy::epoch)
      .def("rounds", &Policy::rounds)
      .def("observed", &Policy::observed)
      .def("pending", &Policy::pending)
      .def("expired", &Policy::expired)
      .def("unfamiliar", &Policy::unfamiliar)
      .def("longest_batch", &Policy::longest_batch)
      .def("exposure", &Policy::exposure)
      .def("current_half_life", &Policy::current_half_life)
      .def("changes",
           [](const Policy& policy) {
             py::list found;
             for (const auto& [began, noticed, half_life] : policy.changes())
               found.append(py::make_tuple(began, noticed, half_life));
             return found;
           })
      .def("instrument_columns", &Policy::instrument_columns);
}

inline EnumNames<Confounding> confoundings() {
  return {"confounding", {{Confounding::kContext, "context"}, {Confounding::kArm, "arm"}}};
}

inline EnumNames<Target> targets() {
  return {"target", {{Target::kReward, "reward"}, {Target::kStructural, "structural"}}};
}

inline EnumNames<Certification> certifications() {
  return {"certification",
          {{Certification::kPublished, "published"}, {Certification::kLikelihood, "likelihood"}}};
}

void bind_policies(py::module_& module) {
  bind_class<Schedule>(module, "Schedule")
      .def_static("doubling", &Schedule::doubling)
      .def_static("growth", [](double factor) { return Schedule::growth(factor); })
      .def_static("known_horizon", &Schedule::known_horizon)
      .def_static("at", &Schedule::at)
      .def("end_after", &Schedule::end_after)
      .def("listed_ends", &Schedule::listed_ends)
      .def("factor", &Schedule::factor);
  bind_policy(module);
  bind_intervals(module);
  bind_class<detail::OnlinePolicy, Policy>(module, "OnlinePolicy")
      .def("interval", [](const detail::OnlinePolicy& policy, py::handle given, double width) {
        const auto [low, high] = policy.interval(rounds_of(given), width);
        return named("low"_a = to_array(low), "high"_a = to_array(high));
      });

  const auto common = [](PolicyOptions& options, const auto& visit) {
    IVBANDIT_FIELD(seed);
    IVBANDIT_FIELD(max_pending);
    IVBANDIT_FIELD(expire_after);
    IVBANDIT_FIELD(default_reward);
    IVBANDIT_FIELD(labels);
    IVBANDIT_FIELD(min_probability);
  };
  bind_with_options<Uniform, Policy>(module, "Uniform", common);

  bind_with_options<BetaThompson, Policy>(module, "BetaThompson", common);
  bind_with_options<UCB1, Policy>(module, "UCB1",
                                  [common](UCB1Options& options, const auto& visit) {
                                    common(options, visit);
                                    IVBANDIT_FIELD(scale);
                                  });
  const auto greedy = [common](EpsilonGreedyOptions& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(epsilon);
  };
  bind_with_options<EpsilonGreedy, Policy>(module, "EpsilonGreedy", greedy);
  const auto two_stage = [common](OFULIVOptions& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(noise);
    IVBANDIT_FIELD(ridge);
    IVBANDIT_FIELD(delta);
  };
  bind_with_options<OFULIV, Policy>(module, "OFULIV", two_stage);

  const auto learning = [common](auto& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(kernel);
    IVBANDIT_FIELD(half_life);
    IVBANDIT_FIELD(rank);
  };
  bind_with_options<KernelIGW, Policy>(module, "KernelIGW", learning);

  const auto ridge = [learning](KernelUCBOptions& options, const auto& visit) {
    learning(options, visit);
    IVBANDIT_FIELD(width);
    IVBANDIT_FIELD(ridge);
  };
  bind_with_options<KernelUCB, detail::OnlinePolicy>(module, "KernelUCB", ridge);
  bind_with_options<KernelTS, detail::OnlinePolicy>(module, "KernelTS", ridge);

  const auto divels = [common](DIVELSOptions& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(kernel);
    IVBANDIT_FIELD(dual_kernel);
    IVBANDIT_FIELD(eta);
    IVBANDIT_FIELD(eta1);
    IVBANDIT_FIELD(eta2);
    IVBANDIT_FIELD(delta);
    IVBANDIT_FIELD(schedule);
    IVBANDIT_FIELD(smoothness);
  };
  bind_with_options<DIVELS, Policy>(module, "DIVELS", divels);

  const auto iv = [learning](IVBanditOptions& options, const auto& visit) {
    learning(options, visit);
    IVBANDIT_FIELD(dual_kernel);
    confoundings().visit_field(visit, options.confounding);
    IVBANDIT_FIELD(exogenous);
    IVBANDIT_FIELD(notices_change);
    targets().visit_field(visit, options.target);
    family_kinds().visit_field(visit, options.family);
  };
  bind_with_options<IVBandit, Policy>(module, "IVBandit", iv)
      .def_static("confoundings", [] { return confoundings().names(); })
      .def_static("targets", [] { return targets().names(); })
      .def("log_trust", &IVBandit::log_trust)
      .def("overidentification_p_value", [](const IVBandit& policy) {
        return released(
            1, [&](const Execution& run) { return policy.overidentification_p_value(run); });
      });

  const auto gkb = [learning](GKBUCBOptions& options, const auto& visit) {
    learning(options, visit);
    family_kinds().visit_field(visit, options.family);
    IVBANDIT_FIELD(dispersion);
    IVBANDIT_FIELD(width);
    IVBANDIT_FIELD(ridge);
    IVBANDIT_FIELD(intercept);
    IVBANDIT_FIELD(offset);
    IVBANDIT_FIELD(certified);
    certifications().visit_field(visit, options.certification);
    IVBANDIT_FIELD(norm_bound);
    IVBANDIT_FIELD(notices_change);
    IVBANDIT_FIELD(delta);
  };
  bind_with_options<GKBUCB, detail::OnlinePolicy>(module, "GKBUCB", gkb)
      .def("width", &GKBUCB::width);
}

}  // namespace ivbandit::bindings
