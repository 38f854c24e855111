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
             const Decision made = policy.choose(rounds_of(parts));
             return py::make_tuple(made.id, made.arm, made.probability,
                                   to_array(made.probabilities));
           })
      .def("choose_batch",
           [](Policy& policy, const py::tuple& parts, Index first, Index count) {
             const Rounds all = rounds_of(parts);
             detail::require(first >= 0 && count >= 0 && first + count <= all.size,
                             "no such rounds");
             Decisions decisions;
             released(1, [&](const Execution& run) {
               policy.choose_batch(all.segment(first, count), decisions, run);
             });
             return py::make_tuple(to_array<Index>(decisions.arms),
                                   to_table({decisions.probabilities.data(), count, all.arms}));
           })

      .def("observe", &Policy::observe)
      .def("observe_batch",
           [](Policy& policy, py::handle ids, py::handle rewards, py::handle taken) {
             released(1, [&, ids = span<Index>(ids), rewards = span(rewards),
                          taken = span<Index>(taken)](const Execution& run) {
               policy.observe_batch(ids, rewards, taken, run);
             });
           })
      .def("predict_batch",
           [](Policy& policy, const py::tuple& parts) {
             const Rounds rounds = rounds_of(parts);
             return to_table(released(
                 1, [&](const Execution& run) { return policy.predict_batch(rounds, run); }));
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
             released(1, [&](const Execution& run) { policy.probabilities(rounds, out, run); });
             return to_table({out.data(), rounds.size, rounds.arms});
           })
      .def("schema",
           [](Policy& policy) {
             py::list context;
             for (const Column& column : policy.schema().context)
               context.append(py::make_tuple(column.name, column.categories));
             return py::make_tuple(context, to_table(policy.schema().actions),
                                   to_array(policy.schema().value));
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
          "log_decisions",
          [](Policy& policy, py::handle entries) {
            if (entries.is_none()) return policy.log_decisions({});
            policy.log_decisions([entries](const LoggedDecision& e) {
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
      .def("epoch_complete", &Policy::epoch_complete)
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
        const Rounds round = rounds_of(parts);
        const auto [low, high] = policy.interval(round.contexts, round.actions, width);
        return py::make_tuple(to_array(low), to_array(high));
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

  const auto ridge = [common](KernelUCBOptions& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(kernel);
    IVBANDIT_FIELD(width);
    IVBANDIT_FIELD(ridge);
    IVBANDIT_FIELD(rank);
  };
  bind_with_options<KernelUCB, detail::GLMPolicy>(module, "KernelUCB", ridge);
  bind_with_options<KernelTS, detail::GLMPolicy>(module, "KernelTS", ridge);

  const auto igw = [common](KernelIGWOptions& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(kernel);
    IVBANDIT_FIELD(half_life);
    IVBANDIT_FIELD(rank);
  };
  bind_with_options<KernelIGW, Policy>(module, "KernelIGW", igw);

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

  const auto iv = [common](IVBanditOptions& options, const auto& visit) {
    common(options, visit);
    IVBANDIT_FIELD(kernel);
    IVBANDIT_FIELD(dual_kernel);
    IVBANDIT_FIELD(confounding);
    IVBANDIT_FIELD(exogenous);
    IVBANDIT_FIELD(half_life);
    IVBANDIT_FIELD(rank);
  };
  bind_with_options<IVBandit, Policy>(module, "IVBandit", iv)
      .def("overidentification_p_value", [](IVBandit& policy) {
        return released(
            1, [&](const Execution& run) { return policy.overidentification_p_value(run); });
      });

  const auto gkb = [common](GKBUCBOptions& options, const auto& visit) {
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
  };
  bind_with_options<GKBUCB, detail::GLMPolicy>(module, "GKBUCB", gkb).def("width", &GKBUCB::width);
}

}  // namespace ivbandit::bindings
