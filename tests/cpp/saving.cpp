#include <cstdlib>

#include "fixtures.hpp"

namespace {

// Plays a few rounds, some of which stay open. Returns every probability.
std::vector<double> play(Policy& policy, Index rounds, std::uint64_t seed) {
  const RowMatrix actions = normals(3, 1, 1);
  const RowMatrix draws = normals(rounds, 2, seed);
  std::vector<double> seen;
  for (Index t = 0; t < rounds; ++t) {
    if (policy.epoch_due()) policy.end_epoch();
    const std::vector<double> context{draws(t, 0) + draws(t, 1)};
    const std::vector<double> instrument{draws(t, 0)};
    const Decision decision = policy.choose(context, actions, instrument);
    if (t % 5 != 4) policy.observe(decision.id, draws(t, 1) > actions(decision.arm, 0) ? 1 : 0);
    seen.insert(seen.end(), decision.probabilities.begin(), decision.probabilities.end());
  }
  return seen;
}

std::vector<std::unique_ptr<Policy>> played_policies() {
  IVBanditOptions options;
  options.kernel = Kernel::linear();
  std::vector<std::unique_ptr<Policy>> policies;
  policies.push_back(std::make_unique<DIVELS>());
  policies.push_back(std::make_unique<IVBandit>(options));
  const RowMatrix log = normals(12, 1, 2);
  policies.back()->warm_start(
      {log, normals(12, 1, 3), Span<double>(log.data(), 12), normals(12, 1, 4)});
  policies.push_back(std::make_unique<GKBUCB>());
  for (auto& policy : policies) play(*policy, 7, 5);
  return policies;
}

}  // namespace

TEST_CASE("a loaded policy makes the same decisions") {
  for (auto& policy : played_policies()) {
    const Saved saved = from_bytes(to_bytes(*policy));
    CHECK(play(*saved.policy, 8, 6) == play(*policy, 8, 6));
  }
}

// Each forgery has a right checksum, so it reaches the parser. Any outcome will do but a crash or
// a sanitizer's report. IVBANDIT_FUZZ sets the number of forgeries for each file.
TEST_CASE("forged files are refused or harmless") {
  const char* asked = std::getenv("IVBANDIT_FUZZ");
  const int forgeries = asked != nullptr ? std::atoi(asked) : 150;
  const RowMatrix X = normals(9, 1, 3);
  const Vector clicks = (X.array() > 0).cast<double>();
  std::vector<std::string> files;
  for (auto& policy : played_policies()) files.push_back(to_bytes(*policy));
  DualIV dual_iv({{Kernel::linear(), Kernel::rbf(), {}, {}}, Dual::kInstrument, Solver::kAuto, 3});
  dual_iv.fit({X, clicks, X, {}});
  files.push_back(to_bytes(dual_iv));
  KernelGLM glm({Kernel::rbf()});
  glm.fit(X, clicks);
  files.push_back(to_bytes(glm));

  detail::Random random(9);
  int refused = 0;
  int used = 0;
  for (const std::string& bytes : files) {
    const std::string payload(detail::unframed(bytes));
    for (int i = 0; i < forgeries; ++i) {
      std::string forged = payload;
      // Words start after the kind's name. Their lowest bytes hold sizes and indices.
      const std::size_t word = payload.size() - 8 * (1 + random.bits() % (payload.size() / 8 - 1));
      const std::size_t at = word + (i % 4 == 0 ? random.bits() % 8 : 0);
      forged[at] =
          static_cast<char>(i % 2 == 0 ? random.bits() : forged[at] + (i % 4 == 1 ? 1 : -1));
      try {
        const Saved saved = from_bytes(detail::framed(forged));
        if (saved.policy) play(*saved.policy, 3, 7);
        if (saved.kernel_glm) saved.kernel_glm->std_errors(X);
        if (saved.dual_iv) {
          saved.dual_iv->predict(X);
          saved.dual_iv->partial_fit(Sample{X, clicks, X, {}}.segment(0, 2));
          saved.dual_iv->std_errors(X);
        }
        ++used;
      } catch (const std::exception&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 0);
  CHECK(used > 0);
}

TEST_CASE("a schema encodes a record") {
  const Schema schema{{{"age", {}}, {"shop", {"north", "south"}}}, {}, {}};
  CHECK(schema.encode({{"shop", "south"}, {"age", 3.0}}) == std::vector<double>{3, 0, 1});
  CHECK_THROWS_WITH(schema.encode({{"shop", "west"}, {"age", 3.0}}), "no category west");
}
