#include <cstdlib>

#include "fixtures.hpp"
#include "ivbandit/saving/disk.hpp"

namespace {

// Plays a few rounds, some of which stay open. Returns every probability.
std::vector<double> play(Policy& policy, Index rounds, std::uint64_t seed) {
  const Index columns = policy.action_columns() == 2 ? 2 : 1;  // As in the files of version 1.
  const RowMatrix actions = normals(3, columns, 1);
  const RowMatrix draws = normals(rounds, 2, seed);
  std::vector<double> seen;
  for (Index t = 0; t < rounds; ++t) {
    if (policy.epoch_due()) policy.end_epoch();
    const std::vector<double> context(columns, draws(t, 0) + draws(t, 1));
    const std::vector<double> instrument(columns, draws(t, 0));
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

// Where the words lie that could be sizes and indices.
std::vector<std::size_t> small_words_in(std::string_view payload) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at + 8 <= payload.size(); ++at) {
    if (payload.substr(at + 1, 7) != std::string(7, '\0')) continue;
    const bool after_text = payload.substr(at + 2, 7) == std::string(7, '\0') && payload[at] > 'A';
    places.push_back(at += after_text ? 1 : 0);
    at += 7;
  }
  return places;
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

  for (const char* name : {"DIVELS", "GKBUCB", "IVBandit", "KernelGLM", "KernelIGW", "KernelTS"}) {
    const auto tests = std::filesystem::path(__FILE__).parent_path().parent_path();
    files.push_back(detail::read_file(tests / "compatibility/version-1/small" / name += ".ivb"));
  }

  detail::Random random(9);
  int refused = 0;
  int used = 0;
  for (const std::string& bytes : files) {
    const auto [version, payload] = detail::unframed(bytes);
    const std::vector<std::size_t> words = small_words_in(payload);
    for (int i = 0; i < forgeries; ++i) {
      std::string forged(payload);
      const std::size_t word = words[random.bits() % words.size()];
      const std::size_t at = word + (i % 4 == 0 ? random.bits() % 8 : 0);
      forged[at] =
          static_cast<char>(i % 2 == 0 ? random.bits() : forged[at] + (i % 4 == 1 ? 1 : -1));
      try {
        const Saved saved = from_bytes(detail::framed(forged, version));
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

TEST_CASE("a file of any name is replaced whole") {
  namespace fs = std::filesystem;
  const fs::path folder =
      fs::temp_directory_path() / detail::message("ivbandit-", std::random_device()());
  fs::create_directory(folder);
  const fs::path path = folder / fs::u8path("\u4fa1\u683c \u00e9.ivb");
  for (auto& policy : played_policies()) {
    save(*policy, path);
    CHECK(to_bytes(*load_policy(path)) == to_bytes(*from_bytes(to_bytes(*policy)).policy));
  }
  CHECK_THROWS_AS(save(Uniform(), folder / "absent" / "policy.ivb"), fs::filesystem_error);
  CHECK_THROWS_AS(detail::move_into_place(folder / "absent.tmp", path), fs::filesystem_error);
  CHECK_THROWS_WITH(save(Uniform(), folder), "it is not a file");
  CHECK(std::vector<fs::path>(fs::directory_iterator(folder), {}) == std::vector{path});
  fs::remove_all(folder);
}
