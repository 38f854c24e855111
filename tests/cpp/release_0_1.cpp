// Uses every public C++ name of release 0.1, as a program of that time would. Never edit it to fit
// a change: it must compile and pass against every later release.
#include "fixtures.hpp"

namespace release_0_1 {

template <typename Kind, typename Options>
Kind played(const Options& options) {
  const std::vector<double> context{0.5};
  const RowMatrix actions{{-1.0}, {1.0}};
  Kind policy(options);
  for (int round = 0; round < 6; ++round) {
    if (policy.epoch_due()) policy.end_epoch();
    const auto [id, arm, probability, probabilities] = policy.choose(context, actions, context);
    CHECK(probability == probabilities[arm]);
    policy.observe(id, static_cast<double>(arm), arm);
    if (policy.epoch_complete()) policy.end_epoch(Execution(1, [] {}));
  }
  Kind copy = policy;
  copy = std::move(policy);
  const Options& kept = copy.options();
  CHECK(kept.seed == options.seed);
  return copy;
}

inline void use_as_a_base(Policy& policy) {
  const RowMatrix contexts{{0.0}, {1.0}};
  const RowMatrix actions{{-1.0}, {1.0}};
  const Vector value = Vector::Ones(2);
  const Rounds rounds{2, 2, contexts, actions, contexts, false, value, value};
  policy.check(rounds);
  policy.warm_start(Log{contexts, actions, value, contexts}, Execution());
  policy.end_epoch();

  std::vector<double> probabilities;
  policy.probabilities(rounds, probabilities);
  Decisions decisions;
  policy.choose_batch(rounds, decisions);
  CHECK(decisions.arms.size() + decisions.probabilities.size() + probabilities.size() == 10);
  double logged = 0;
  policy.log_decisions(DecisionLog([&](const LoggedDecision& entry) {
    const auto& [id, arm, probability, reward, context, instrument] = entry;
    logged += reward;
  }));
  policy.observe_batch(std::vector<Index>{decisions.first_id, decisions.first_id + 1}, value);
  policy.log_decisions({});
  CHECK(logged == 2);

  CHECK(
      policy.choose(Rounds::one(contexts.row(0).transpose().eval(), actions, {value.data(), 1, 1}))
          .id == 8);
  CHECK(policy.predict(std::vector{0.0}, actions).size() == 2);
  CHECK(policy.predict_batch(rounds.segment(0, 1)).rows() == 1);
  CHECK(std::vector{policy.rounds(), policy.observed(), policy.pending(), policy.expired(),
                    policy.action_columns(),
                    policy.instrument_columns()} == std::vector<Index>{9, 8, 1, 0, 1, 1});
  CHECK(policy.epoch() + policy.rounds_left() + policy.longest_batch() > 0);
  CHECK((policy.counts_rewards() || !policy.learns_every_round()));
  policy.schema() = Schema{{Column{"age", {}}}, actions, value};
  CHECK(policy.schema().encode(Record{{"age", 3.0}}).size() == 1);
  CHECK(policy.fresh(3)->options().seed == 3);

  const auto path = std::filesystem::temp_directory_path() /
                    ("ivbandit-" + std::to_string(std::random_device()()) + ".ivb");
  save(policy, path);
  const auto [loaded, dual_iv, kernel_glm] = load(path);
  CHECK(loaded->rounds() + load_policy(path)->rounds() == 18);
  CHECK(from_bytes(to_bytes(policy)).policy->pending() == 1);
  std::filesystem::remove(path);
}

}  // namespace release_0_1

TEST_CASE("policies work as in release 0.1") {
  using release_0_1::played;
  const Kernel line = Kernel::linear();
  const PolicyOptions common{1, 100, 50, 0.0, {"a", "b"}, 0.01};
  KernelTSOptions sampling;
  sampling.kernel = line;
  auto uniform = played<Uniform>(common);
  auto divels =
      played<DIVELS>(DIVELSOptions{common, line, line, 50, 1, 1, 0.1, Schedule::at({2}), {}});
  auto iv = played<IVBandit>(
      IVBanditOptions{common, line, line, Confounding::kContext, std::vector<Index>{}, 100, 8});
  auto igw = played<KernelIGW>(KernelIGWOptions{common, line, 100, 8});
  auto ucb = played<KernelUCB>(KernelUCBOptions{common, line, 3, 1, 8});
  auto ts = played<KernelTS>(sampling);
  auto gkb = played<GKBUCB>(
      GKBUCBOptions{common, line, FamilyKind::kBernoulli, {}, 2, 1.0, 0.0, 0, 8, true, 1, 0.05});
  CHECK(divels.gamma(2) > 0);
  CHECK(iv.overidentification_p_value() > 0);
  CHECK(gkb.width() > 2);
  const RowMatrix arm{{1.0}};
  for (const auto& [low, high] :
       {gkb.interval(arm, arm), ucb.interval(arm, arm, 1), ts.interval(arm, arm)})
    CHECK(low[0] < high[0]);
  for (Policy* policy : std::vector<Policy*>{&uniform, &divels, &iv, &igw, &ucb, &ts, &gkb})
    release_0_1::use_as_a_base(*policy);
}

TEST_CASE("kernels, regressions and worlds work as in release 0.1") {
  const RowMatrix X = normals(12, 1, 1);
  const Vector y = (X.array() > 0).cast<double>();
  const Kernel kernel = Kernel::rbf({1.0}) + 2 * Kernel::matern(1.5) * Kernel::delta().on({0});
  CHECK(gram(kernel, X, X).rows() == features(kernel, X, X, 3).rows());
  CHECK(dimension(Kernel::polynomial(2, 1), X) == 3);
  CHECK(Schedule::doubling().end_after(2) + Schedule::growth(1.5).end_after(2) +
            Schedule::known_horizon(9).end_after(0) ==
        13);

  DualIV iv(DualIVOptions{{kernel, kernel, 0.1, 0.1}, Dual::kInstrument, Solver::kLowRank, 4});
  iv.fit(Sample{X, y, X, {}});
  iv.partial_fit({X, y, X, y});
  CHECK(iv.predict(X).size() == iv.std_errors(X).size());
  CHECK(iv.combination(X, y).second > 0);
  CHECK(iv.summary().solver == from_bytes(to_bytes(iv)).dual_iv->options().solver);

  const Family family(FamilyKind::kPoisson, 1);
  CHECK((family.kind() == FamilyKind::kPoisson && family.is(family.kind())));
  CHECK(family.mean(0) + family.slope(0) + family.score(1) + family.dispersion() == 3);
  KernelGLM glm(KernelGLMOptions{kernel, family, 1, 3, 4});
  glm.fit(X, y);
  CHECK(glm.predict(X).size() + glm.scores(X).size() + glm.std_errors(X).size() == 36);
  CHECK(from_bytes(to_bytes(glm)).kernel_glm->columns() == 1);
  CHECK(theory::information_gain(kernel, X, 1, theory::weights(family, y)) > 0);
  CHECK(theory::weighted_gram(kernel, X).rows() == 12);
  CHECK(theory::bernstein_radius(1, 9, theory::Bounds{}) > theory::kappa(family, 0));
  CHECK(IGWSampler(1).sample(y, 2).arms.size() == 1);
  CHECK(std::min({limits::kDenseRows, limits::kFeatures, limits::kStoredFeatures, limits::kColumns,
                  limits::kKernelTerms, limits::kPolynomialDegree, limits::kArms, limits::kPending,
                  limits::kRounds, limits::kThreads}) > 0);

  const auto regret = [](const World& world) {
    Simulation simulation(world, Uniform(), SimulationOptions{{4, 20}, 0, 0, 1});
    for (; !simulation.done(); simulation.end_epochs()) simulation.play();
    CHECK(simulation.rounds_played() + simulation.error(0).size() == 22);
    return simulation.regret(0).back();
  };
  CHECK(std::min({regret(envs::Cubic({4, 0.5, 0})), regret(envs::Crossing()),
                  regret(envs::ConfoundedArms({5, 0})), regret(envs::NonCompliance()),
                  regret(envs::UnequalNoise()), regret(envs::Pricing({10})),
                  regret(envs::RandomFunction({family, 1, 2, 5, 0, 0.2})),
                  regret(envs::Labelled(
                      {std::make_shared<const RowMatrix>(X.topRows(2)), {0, 1}}))}) > 0);
}
