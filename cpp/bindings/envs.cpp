#include "ivbandit/envs/arms.hpp"
#include "ivbandit/envs/confounded.hpp"
#include "ivbandit/envs/labelled.hpp"
#include "ivbandit/envs/market.hpp"
#include "ivbandit/envs/random_function.hpp"
#include "ivbandit/envs/traps.hpp"

#include "named.hpp"
#include "options.hpp"

namespace ivbandit::bindings {

// Its constructor takes a dictionary of its settings, which `fields` lists.
template <typename Kind, typename Fields>
void bind_world(py::module_& module, const char* name, Fields fields) {
  bind_class<Kind, World>(module, name).def(py::init([fields](const py::dict& given) {
    return Kind(from_dict<typename Kind::Settings>(given, fields));
  }));
}

inline EnumNames<Demand> demands() {
  return {"demand",
          {{Demand::kElastic, "elastic"},
           {Demand::kExponential, "exponential"},
           {Demand::kKinked, "kinked"},
           {Demand::kTwoPeaks, "two_peaks"},
           {Demand::kCounts, "counts"},
           {Demand::kPurchases, "purchases"}}};
}

inline EnumNames<LogFlaw> flaws() {
  return {"flaw",
          {{LogFlaw::kNone, "none"},
           {LogFlaw::kInvalidInstrument, "invalid_instrument"},
           {LogFlaw::kChangedMarket, "changed_market"},
           {LogFlaw::kFarPrices, "far_prices"}}};
}

void bind_envs(py::module_& module) {
  bind_class<Instance>(module, "Instance")
      .def("draw",
           [](Instance& instance, Index n) {
             Scenes scenes;
             instance.draw(n, scenes);
             const Index K = scenes.means.cols();
             for (Index i = 0; i < n; ++i) {
               for (Index a = 0; a < K; ++a) scenes.rewards(i, a) = instance.reward(scenes, i, a);
             }
             if (scenes.numbered) scenes.actions.setIdentity(K, K);
             return named(
                 "contexts"_a = to_table(scenes.contexts), "actions"_a = to_table(scenes.actions),
                 "instruments"_a = to_table(scenes.instruments),
                 "instruments_by_arm"_a = scenes.instruments_by_arm,
                 "value"_a = to_table(scenes.value), "means"_a = to_table(scenes.means),
                 "rewards"_a = to_table(scenes.rewards), "interval"_a = to_table(scenes.interval),
                 "unit_cost"_a = to_table(scenes.unit_cost),
                 "taken"_a = to_array<Index>({scenes.taken.data(), scenes.taken.size()}));
           })
      .def("log", [](Instance& instance) {
        const PastRounds log = instance.log();
        return named("contexts"_a = to_table(log.contexts), "actions"_a = to_table(log.actions),
                     "rewards"_a = to_array(log.rewards),
                     "instruments"_a = to_table(log.instruments));
      });
  bind_class<World>(module, "World").def("instance", &World::instance);
  const auto confounded_context = [](auto& options, const auto& visit) {
    IVBANDIT_FIELD(n_arms);
    IVBANDIT_FIELD(rho);
    IVBANDIT_FIELD(noise);
  };
  bind_world<envs::Cubic>(module, "Cubic", confounded_context);
  bind_world<envs::Crossing>(module, "Crossing", confounded_context);
  bind_world<envs::ConfoundedArms>(module, "ConfoundedArms", [](auto& options, const auto& visit) {
    IVBANDIT_FIELD(n_arms);
    IVBANDIT_FIELD(noise);
  });
  bind_world<envs::RandomFunction>(module, "RandomFunction", [](auto& options, const auto& visit) {
    IVBANDIT_FIELD(family);
    IVBANDIT_FIELD(low);
    IVBANDIT_FIELD(high);
    IVBANDIT_FIELD(n_arms);
    IVBANDIT_FIELD(context_columns);
    IVBANDIT_FIELD(lengthscale);
  });
  bind_world<envs::Arms>(module, "Arms", [](auto& options, const auto& visit) {
    IVBANDIT_FIELD(means);
    IVBANDIT_FIELD(family);
  });
  bind_world<envs::Pricing>(module, "Pricing",
                            [](auto& options, const auto& visit) { IVBANDIT_FIELD(log_rows); });
  module.def("market_demands", [] { return demands().names(); });
  module.def("market_flaws", [] { return flaws().names(); });
  bind_world<envs::Market>(module, "Market", [](auto& options, const auto& visit) {
    demands().visit_field(visit, options.demand);
    IVBANDIT_FIELD(log_rows);
    flaws().visit_field(visit, options.flaw);
    IVBANDIT_FIELD(products);
    IVBANDIT_FIELD(seasons);
  });
  bind_world<envs::Lottery>(module, "Lottery", [](auto& options, const auto& visit) {
    IVBANDIT_FIELD(chance);
    IVBANDIT_FIELD(noise);
  });
  bind_world<envs::SmallRegion>(module, "SmallRegion",
                                [](auto& options, const auto& visit) { IVBANDIT_FIELD(share); });
  bind_world<envs::Lines>(module, "Lines", [](auto& options, const auto& visit) {
    IVBANDIT_FIELD(messy);
    IVBANDIT_FIELD(mistake);
  });
  bind_class<envs::NonCompliance, World>(module, "NonCompliance").def(py::init<>());
  bind_class<envs::Offers, World>(module, "Offers").def(py::init<>());
  bind_class<envs::UnequalNoise, World>(module, "UnequalNoise").def(py::init<>());
  bind_class<envs::Labelled, World>(module, "Labelled")
      .def(py::init([](py::handle X, const std::vector<Index>& classes) {
        return envs::Labelled({std::make_shared<const RowMatrix>(table(X).matrix()), classes});
      }));
}

}  // namespace ivbandit::bindings
