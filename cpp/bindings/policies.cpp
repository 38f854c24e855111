#include "ivbandit/saving/saving.hpp"
#include "options.hpp"

namespace ivbandit::bindings {

// From the tuple that Python's policies._rounds module builds.
inline Rounds rounds_of(const py::tuple& parts) {
  return {parts[0].cast<Index>(), parts[1].cast<Index>(), table(parts[2]), table(parts[3]),
          table(parts[4]),        parts[5].cast<bool>(),  table(parts[6]), table(parts[7])};
}

inline void bind_policy(py::module_& module) {
  bind_class<Policy>(module, "Policy")
      .def("check",
           [](const Policy& policy, const py::tuple& parts) { policy.check(rounds_of(parts)); })
      .def("choose",
           [](Policy& policy, const py::tuple& parts) {
             const Decisions decisions = policy.choose(rounds_of(parts));
             const Index arm = decisions.arms.at(0);
             return py::make_tuple(decisions.first_id, arm, decisions.probabilities[arm],
                                   to_array<double>(decisions.probabilities));
           })
      .def("choose_batch",
           [](Policy& policy, const py::tuple& parts, Index first, Index count) {
             const Rounds all = rounds_of(parts);
             detail::require(first >= 0 && count >= 0 && first + count <= all.size,
                             "no such rounds");
             const Decisions decisions = released(
                 1, [&](const Execution&) { return policy.choose(all.segment(first, count)); });
             return py::make_tuple(to_array<Index>(decisions.arms),
                                   to_table({decisions.probabilities.data(), count, all.arms}));
           })

      .def("observe",
           [](Policy& policy, Index id, double reward, std::optional<Index> taken) {
             policy.observe({&id, 1}, {&reward, 1},
                            taken ? Span<Index>(&*taken, 1) : Span<Index>());
           })
      .def("observe_batch",
           [](Policy& policy, py::handle ids, py::handle rewards, py::handle taken) {
             policy.observe(span<Index>(ids), span(rewards), span<Index>(taken));
           })
      .def("predict",
           [](Policy& policy, const py::tuple& parts) {
             return to_table(policy.predict(rounds_of(parts)));
           })
      .def("warm_start",
           [](Policy& policy, py::handle contexts, py::handle actions, py::handle rewards,
              py::handle instruments, Index threads) {
             const Log log{table(contexts), table(actions), span(rewards), table(instruments)};
             released(threads, [&](const Execution& run) { policy.warm_start(log, run); });
           })
      .def("probabilities",
           [](Policy& policy, const py::tuple& parts) {
             const Rounds rounds = rounds_of(parts);
             std::vector<double> out;
             released(1, [&](const Execution&) { policy.probabilities(rounds, out); });
             return to_table({out.data(), rounds.size, rounds.arms});
           })
      .def("schema",
           [](Policy& policy) {
             py::list context;
             for (const Column& column : policy.schema().context)
               context.append(py::make_tuple(column.name, column.categories));
             return py::make_tuple(context, to_table(policy.schema().actions),
                                   to_array(policy.schema().values));
           })
      .def("set_schema",
           [](Policy& policy,
              const std::vector<std::pair<std::string, std::vector<std::string>>>& context,
              py::handle actions, py::handle values) {
             Schema schema{{}, table(actions).matrix(), span(values).vector()};
             for (const auto& [name, categories] : context)
               schema.context.push_back({name, categories});
             policy.schema() = std::move(schema);
           })
      // The list gets a tuple for each reward. It must outlive the policy's use of it.
      .def(
          "set_journal",
          [](Policy& policy, py::handle entries) {
            if (entries.is_none()) return policy.set_journal({});
            policy.set_journal([entries](const JournalEntry& e) {
              const py::gil_scoped_acquire gil;
              entries.attr("append")(py::make_tuple(e.id, e.arm, e.probability, e.reward,
                                                    to_array(e.context), to_array(e.instrument)));
            });
          },
          py::keep_alive<1, 2>())
      .def("fresh", &Policy::fresh)
      .def("counts_rewards", &Policy::counts_rewards)
      .def(
          "end_epoch",
          [](Policy& policy) { released(1, [&](const Execution& run) { policy.end_epoch(run); }); })
      .def("epoch_due", &Policy::epoch_due)
      .def("rounds_left", &Policy::rounds_left)
      .def("epoch", &Policy::epoch)
      .def("rounds", &Policy::rounds)
      .def("observed", &Policy::observed)
      .def("pending", &Policy::pending)
      .def("expired", &Policy::expired)
      .def("instrument_columns", &Policy::instrument_columns)
      .def("action_columns", &Policy::action_columns);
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
  bind_class<detail::GLMPolicy, Policy>(module, "GLMPolicy")
      .def("interval", [](detail::GLMPolicy& policy, const py::tuple& parts, double width) {
        const auto [low, high] = policy.interval(rounds_of(parts), width);
        return py::make_tuple(to_table(low), to_table(high));
      });

  const auto common = [](PolicyOptions& options, const auto& visit) {
    IVBANDIT_FIELD(seed);
    IVBANDIT_FIELD(max_pending);
    IVBANDIT_FIELD(expire_after);
    IVBANDIT_FIELD(default_reward);
    IVBANDIT_FIELD(labels);
    IVBANDIT_FIELD(min_probability);
  };
  const auto ridge = [common](KernelRidgeOptions& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(kernel);
    IVBANDIT_FIELD(width);
    IVBANDIT_FIELD(ridge);
    IVBANDIT_FIELD(rank);
  };
  bind_with_options<Uniform, Policy>(module, "Uniform", common);
  bind_with_options<KernelUCB, detail::GLMPolicy>(module, "KernelUCB", ridge);
  bind_with_options<KernelTS, detail::GLMPolicy>(module, "KernelTS", ridge);
  bind_with_options<DIVELS, Policy>(module, "DIVELS",
                                    [common](DIVELSOptions& options, const auto& visit) {
                                      common(options, visit);
                                      IVBANDIT_FIELD(kernel);
                                      IVBANDIT_FIELD(dual_kernel);
                                      IVBANDIT_FIELD(eta);
                                      IVBANDIT_FIELD(eta1);
                                      IVBANDIT_FIELD(eta2);
                                      IVBANDIT_FIELD(delta);
                                      IVBANDIT_FIELD(schedule);
                                      IVBANDIT_FIELD(smoothness);
                                    });
  bind_with_options<IVBandit, Policy>(module, "IVBandit",
                                      [common](IVBanditOptions& options, const auto& visit) {
                                        common(options, visit);
                                        IVBANDIT_FIELD(kernel);
                                        IVBANDIT_FIELD(dual_kernel);
                                        IVBANDIT_FIELD(confounding);
                                        IVBANDIT_FIELD(exogenous);
                                        IVBANDIT_FIELD(half_life);
                                        IVBANDIT_FIELD(rank);
                                        IVBANDIT_FIELD(naive);
                                      })
      .def("overidentification_p_value", [](IVBandit& policy) {
        return released(1, [&](const Execution&) { return policy.overidentification_p_value(); });
      });
  bind_with_options<GKBUCB, detail::GLMPolicy>(module, "GKBUCB",
                                               [common](GKBUCBOptions& options, const auto& visit) {
                                                 common(options, visit);
                                                 IVBANDIT_FIELD(kernel);
                                                 IVBANDIT_FIELD(family);
                                                 IVBANDIT_FIELD(dispersion);
                                                 IVBANDIT_FIELD(width);
                                                 IVBANDIT_FIELD(ridge);
                                                 IVBANDIT_FIELD(intercept);
                                                 IVBANDIT_FIELD(offset);
                                                 IVBANDIT_FIELD(rank);
                                                 IVBANDIT_FIELD(certified);
                                                 IVBANDIT_FIELD(norm_bound);
                                                 IVBANDIT_FIELD(delta);
                                               })
      .def("width", &GKBUCB::width);
}

}  // namespace ivbandit::bindings
