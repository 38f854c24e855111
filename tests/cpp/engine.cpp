#include <map>

#include "fixtures.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/rank_one.hpp"
#include "ivbandit/linalg/substitution.hpp"
#include "ivbandit/model/marginal_likelihood.hpp"

namespace {

using detail::Features;
using detail::shared;

constexpr detail::Layout kOneOfEach{1, 1, 1, false};

// Rounds of two arms under a confounded context.
detail::History history_of(Index first, Index count, const RowMatrix& actions) {
  const RowMatrix draws = normals(first + count, 3, 11);
  const std::vector<double> even{0.5, 0.5};
  detail::History history(kOneOfEach);
  for (Index t = first; t < first + count; ++t) {
    const double context = draws(t, 0) + draws(t, 1);
    history.add({{{&context, 1}, MatrixView(actions), {&draws(t, 0), 1, 1}, even, t % 2},
                 t % 2,
                 draws(t, 2)});
  }
  return history;
}

}  // namespace

TEST_CASE("a rank-one update of a root is that of its covariance") {
  for (const Index p : {1, 3, 4, 9, 18}) {
    Matrix R = normals(p, p, 1).triangularView<Eigen::Upper>();
    const Vector x = normals(p, 1, 2);
    const Matrix A = R.lazyProduct(R.transpose());
    const Vector expected = A.lazyProduct(x);
    Vector loadings(p), u(p);
    detail::Scratch scratch;
    detail::write_loadings(R, x.data(), loadings.data());
    detail::observe_in_root(loadings.data(), 0.7, R, u.data(), scratch);
    CHECK(close(u, expected, 1e-13));
    CHECK(R.isUpperTriangular(0));
    CHECK(close(R.lazyProduct(R.transpose()),
                A - expected.lazyProduct(expected.transpose()) * 0.7 / (1 + 0.7 * x.dot(expected)),
                1e-12));
  }
}

TEST_CASE("new features are a linear function of the old where those reach") {
  RowMatrix old_points = normals(60, 2, 3);
  RowMatrix all_points = normals(120, 2, 3);
  for (Index i = 0; i < 120; ++i)
    all_points(i, 1) = static_cast<double>(i < 60 ? i % 2 : i % 5 - 2);
  old_points = all_points.topRows(60);
  const auto carries = [&](const Features& from, const Features& to, double tolerance) {
    const detail::AffineMap map = detail::carry_map(from, to);
    const Matrix found = map.slopes.lazyProduct(from(old_points).transpose()).colwise() + map.shift;
    return from.fingerprint() != to.fingerprint() &&
           close(found.transpose(), to(old_points), tolerance);
  };
  const Kernel categories = Kernel::linear().on({0}) * Kernel::delta().on({1}) + Kernel::linear();
  for (const Kernel& kernel : {categories, Kernel::rbf({2.0})}) {
    const Features from = detail::kernel_features(kernel, old_points, 100);
    CHECK(from.fingerprint() == detail::kernel_features(kernel, old_points, 100).fingerprint());
    CHECK(carries(from, detail::kernel_features(kernel, all_points, 100), 1e-3));
  }
  const Features few_landmarks = detail::kernel_features(categories, all_points, 3);
  CHECK(few_landmarks.map().landmarks().has_value());
  CHECK(carries(detail::kernel_features(categories, old_points, 3), few_landmarks, 1e-9));

  detail::DefaultKernel kernel;
  kernel.rescale(old_points);
  const Features from = kernel.features(old_points, 100);
  CHECK(carries(from, kernel.features(all_points, 100), 1e-3));
  kernel.rescale(all_points);
  CHECK(carries(from, kernel.features(all_points, 100), 1e-2));
}

TEST_CASE("sums of rounds merge, and can be carried to other features") {
  const RowMatrix actions{{-1.0}, {1.0}};
  const detail::History whole = history_of(0, 90, actions);
  const auto noise =
      detail::NoiseFeatures::choose({kOneOfEach, Confounding::kContext, {}}, whole, {}, false);
  const auto features = [&](std::uint64_t seed, bool noncompliance) {
    return detail::RoundFeatures{
        shared(detail::kernel_features(Kernel::polynomial(2), normals(9, 2, seed), 9)), noise,
        noncompliance};
  };
  const auto sums = [](const detail::RoundFeatures& over, const detail::History& history) {
    detail::RoundSums result(over, 1);
    result.add(history, 0);
    return result;
  };
  detail::RoundSums merged = sums(features(1, false), history_of(0, 30, actions));
  merged.merge(sums(features(1, false), history_of(30, 60, actions)));
  const detail::RoundSums expected = sums(features(2, true), whole);
  CHECK_THROWS_WITH(merged.merge(expected), "different features");
  merged = merged.carried_to(features(2, true));
  CHECK(merged.rounds() == 90);
  CHECK(close(merged.played().mean(), expected.played().mean(), 1e-12));
  CHECK(close(merged.played().symmetric_scatter(), expected.played().symmetric_scatter(), 1e-12));
}

TEST_CASE("tallies merge, with what they have summarised") {
  const RowMatrix points = normals(6, 1, 4);
  const Features line(detail::FeatureMap::exact(Kernel::linear(0), points));
  const auto summarise = [&](detail::Tallies& tallies) {
    tallies.summarise(tallies.likelihood(Family(FamilyKind::kGaussian),
                                         tallies.design(line, 1, tallies.size()), 0),
                      Vector::Ones(2));
  };
  std::vector<detail::Tallies> tallies(3, detail::Tallies(1));
  for (Index i = 0; i < 12; ++i) {
    for (const Index which : {Index{0}, 1 + i / 8})
      tallies[which].add(MatrixView(points).row(i % 6), 1, static_cast<double>(i));
    if (i == 3) summarise(tallies[1]);
  }
  tallies[2].merge(tallies[1]);
  CHECK(tallies[2].size() == 6);
  summarise(tallies[0]);
  summarise(tallies[2]);
  CHECK(close(tallies[2].summary(2).normal, tallies[0].summary(2).normal, 1e-12));
}

TEST_CASE("every explorer learns on either kind of evidence") {
  struct Mixed : detail::PolicyOf<Mixed, PolicyOptions> {
    explicit Mixed(const PolicyOptions& options) : PolicyOf(options) {}

    // The seed stands for the recipe's number.
    static detail::Recipe recipe(const PolicyOptions& options) {
      const detail::Explorer explorers[] = {detail::InverseGapWeighting(), detail::Optimism{2},
                                            detail::Plausibility(), detail::Thompson()};
      const detail::Explorer explorer = explorers[options.seed / 2];
      if (options.seed % 2 == 0)
        return {detail::GuardedLearners(
                    {Kernel::linear(), 9, kInfinity, detail::ConfoundingSettings()}),
                {explorer},
                detail::refit_schedule(kInfinity)};
      const detail::LikelihoodSettings clicks{Family(), 0, false, detail::ridge_prior({}, 1)};
      return {detail::GuardedLearners({Kernel::linear(), 9, kInfinity, clicks}), {explorer}};
    }
  };
  // The second arm is clicked less often, and is worth more.
  const RowMatrix actions{{-1.0}, {1.0}};
  const std::vector<double> value{1, 4};
  for (std::uint64_t recipe = 0; recipe < 8; ++recipe) {
    PolicyOptions options;
    options.seed = recipe;
    Mixed policy(options);
    detail::Random random(100 + recipe);  // The policy's own seed would tie rewards to its draws.
    Rounds round = Rounds::one({}, actions);
    round.value = value;
    Index second = 0;
    for (Index t = 0; t < 200; ++t) {
      policy.before_choosing(round);
      const Decision decision = policy.choose(round);
      policy.observe(decision.id, random.uniform() < (decision.arm == 0 ? 0.8 : 0.5) ? 1 : 0);
      second += t >= 100 ? decision.arm : 0;
    }
    CHECK(second > 80);
  }
}

TEST_CASE("the ledger's events are enough to learn the policy again") {
  IVBanditOptions options;
  options.kernel = Kernel::linear();
  options.expire_after = 2;
  options.default_reward = 0;
  IVBandit policy(options);
  detail::Learners again({options.kernel, options.rank, kInfinity, detail::ConfoundingSettings()});
  again.start(kOneOfEach);
  std::map<detail::Event::Kind, Index> counts;
  policy.record_events([&](const detail::Event& event) {
    ++counts[event.kind];
    if (event.kind == detail::Event::Kind::kRewarded) again.add(event.round, {});
  });
  const RowMatrix actions = normals(3, 1, 1);
  const RowMatrix draws = normals(30, 3, 2);
  for (Index t = 0; t < draws.rows(); ++t) {
    const Index id = policy.choose({&draws(t, 0), 1, 1}, actions, {&draws(t, 1), 1, 1}).id;
    if (t % 3 > 0) policy.observe(id, draws(t, 2));
  }
  policy.end_epoch();
  again.refit({});
  CHECK(counts[detail::Event::Kind::kChosen] == 30);
  CHECK(counts[detail::Event::Kind::kExpired] == 10);
  CHECK(counts[detail::Event::Kind::kRewarded] == 30);
  const Rounds round = Rounds::one({draws.data(), 1, 1}, actions);
  Vector scores(3);
  detail::Scorer().write_scores(again.effects().posterior(), round, scores.data(), nullptr, {});
  CHECK(scores == policy.predict(round.contexts, actions));
}

TEST_CASE("an embedder is warned once of a broken assumption") {
  IVBanditOptions options;
  options.kernel = Kernel::linear().on({0}) * Kernel::delta().on({1});
  options.min_probability = 0.3;
  IVBandit policy(options);
  std::vector<std::string> warnings;
  policy.on_warning([&](const std::string& warning) { warnings.push_back(warning); });
  Scenes scenes;
  envs::UnequalNoise().instance(0)->draw(1200, scenes);
  for (Index t = 0; t < 1200; ++t) {
    const Rounds round = scenes.rounds().segment(t, 1);
    policy.before_choosing(round);
    const Decision decision = policy.choose(round);
    policy.observe(decision.id, scenes.rewards(t, decision.arm));
    policy.after_observing();
  }
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].find("over-identification") != std::string::npos);
}

TEST_CASE("threads score a const policy at once, and a snapshot while its policy learns") {
  GKBUCB policy;
  const RowMatrix actions = normals(3, 1, 1);
  const Rounds round = Rounds::one({}, actions);
  const auto play = [&] {
    for (int t = 0; t < 20; ++t) policy.observe(policy.choose(round).id, t % 2);
  };
  play();
  const Snapshot snapshot = policy.snapshot();
  std::vector<RowMatrix> found(8);
  detail::parallel_for(Execution(4), 4, [&](Index i, const Execution&) {
    found[i] = std::as_const(policy).predict_with_std(round).std;
  });
  detail::parallel_for(Execution(4), 4, [&](Index i, const Execution&) {
    if (i == 0) play();
    found[4 + i] = snapshot.predict_with_std(round).std;
  });
  for (const RowMatrix& errors : found) CHECK(errors == found[0]);
  CHECK(policy.predict_with_std(round).std.sum() < found[0].sum());
}

TEST_CASE("integrating coefficients out of a form gives the Gaussian marginal likelihood") {
  const Matrix rows = normals(12, 5, 4);  // [A b]
  Vector variances(4);
  variances << 2, 0, 0.3, 1;
  const Matrix scaled = rows.leftCols(4) * variances.cwiseSqrt().asDiagonal();
  const Matrix L = detail::definite_root(
      Matrix(Matrix::Identity(12, 12) + scaled.lazyProduct(scaled.transpose())));
  Vector whitened = rows.col(4);
  detail::solve_lower(L, whitened);
  const double expected = -(whitened.squaredNorm() + detail::log_determinant(L)) / 2;
  const double found =
      detail::integrated_to_target(detail::squares_of(rows), variances, {}).log_mass();
  CHECK(std::abs(found - expected) < 1e-12);
}
