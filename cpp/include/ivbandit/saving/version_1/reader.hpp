// Turns a file of format version 1 into the sections of version 2, each at its first version. It is
// frozen, and it names none of the library's classes, so that they are free to change.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ivbandit/base/limits.hpp"
#include "ivbandit/linalg/cholesky.hpp"
#include "ivbandit/linalg/products.hpp"
#include "ivbandit/saving/document.hpp"
#include "ivbandit/saving/version_1/layout.hpp"

namespace ivbandit::detail::version_1 {

inline Value reshaped(const std::vector<double>& entries, Index rows, Index columns) {
  require_whole(columns >= 0 && columns < limits::kColumns && length(entries) == rows * columns);
  return MatrixView(entries.data(), rows, columns);
}

inline void reshape_sample(Value& sample) {
  const Index rows = length(sample["y"].reals);
  const Index x_columns = sample.take("x_columns").integer();
  const Index z_columns = sample.take("z_columns").integer();
  sample["X"] = reshaped(sample["X"].reals, rows, x_columns);
  sample["Z"] = reshaped(sample["Z"].reals, rows, z_columns);
}

// The rounds lay in one array. Those for which keep(i) holds are taken out of it.
template <typename Keep>
Value round_table(Value& old, const Keep& keep) {
  const Index context = old["context"].integer();
  const Index action = old["action"].integer();
  const Index instrument = old["instrument"].integer();
  require_whole(std::min({context, action, instrument}) >= 0 &&
                std::max({context, action, instrument}) < limits::kColumns);
  const std::vector<double>& values = old["values"].reals;
  // Appends `count` values to `out`, and moves `at` past them.
  const auto copy = [&](Index& at, Index count, std::vector<double>& out) {
    require_whole(at >= 0 && at <= length(values) - count);
    out.insert(out.end(), values.begin() + at, values.begin() + at + count);
    at += count;
  };
  std::vector<double> actions, contexts, instruments, probabilities;
  std::vector<Index> menu_sizes, menus, chosen;
  Index instrument_rows = 0;
  std::pair<Index, Index> last_menu{-1, 0};
  for (Index i = 0; i < length(old["arms"].integers); ++i) {
    if (!keep(i)) continue;
    Index actions_at = old["actions_at"].integers[i];
    Index rest_at = old["rest_at"].integers[i];
    const Index arms = old["arms"].integers[i];
    require_whole(arms > 0 && arms <= limits::kArms);
    menu_sizes.push_back(
        std::exchange(last_menu, {actions_at, arms}) == std::pair(actions_at, arms) ? 0 : arms);
    copy(actions_at, menu_sizes.back() * action, actions);
    for (Index a = 0; a < menu_sizes.back(); ++a) menus.push_back(length(menus));
    const Index rows = old["instruments_by_arm"].integer() != 0 ? arms : 1;
    copy(rest_at, context, contexts);
    copy(rest_at, arms, probabilities);
    copy(rest_at, rows * instrument, instruments);
    instrument_rows += rows;
    chosen.push_back(old["chosen"].integers[i]);
  }
  Value table;
  table.set("actions", reshaped(actions, length(menus), action));
  table.set("contexts", reshaped(contexts, length(chosen), context));
  table.set("instruments", reshaped(instruments, instrument_rows, instrument));
  table.set("menu_sizes", menu_sizes).set("menus", menus).set("chosen", chosen);
  table.set("probabilities", probabilities);
  return table;
}

// With confounded arms, a played row had the weight 1 / (K p) and an offered one 1 / K. Now each
// has the weight 1, so the played rows count as their effective number.
inline void unweight(Value& sums) {
  const double squared_weights = sums.take("squared_weights").real();
  const double inverse_arms = sums.take("inverse_arms").real();
  if (!(squared_weights > 0 && inverse_arms > 0)) return;
  const auto scale = [](Value& moments, double factor) {
    for (const char* name : {"weight", "scatter"}) {
      for (double& entry : moments[name].reals) entry *= factor;
    }
  };
  const double rounds = sums["rounds"].real();
  const double effective = std::min(rounds * rounds / squared_weights, rounds);
  scale(sums["played"], effective / sums["played"]["weight"].real());
  scale(sums["offered"], rounds / inverse_arms);
  sums["rounds"] = effective;
}

// The upper triangular root of an online policy's covariance. Rewards at a few arms were kept
// aside as weights, and are taken in first.
inline Value root_of_covariance(Value& old) {
  Matrix A = old["covariance"].matrix().matrix();
  const MatrixView features = old["arm_features"].matrix();
  require_whole(A.rows() == A.cols());
  for (Index k = 0; k < length(old["deferred_arms"].integers); ++k) {
    const Index arm = old["deferred_arms"].integers[k];
    const double weight = old["deferred_weights"].reals[k];
    require_whole(arm >= 0 && arm < features.rows() && features.cols() == A.rows());
    const Vector phi = features.row(arm).vector();
    const Vector u = product(A, phi);
    add_outer(u, u, A, -weight / (1 + weight * std::max(phi.dot(u), 0.0)));
  }
  Matrix reversed = A.reverse();
  factor_semidefinite(reversed);
  return MatrixView(RowMatrix(reversed.reverse()));
}

class Reader {
 public:
  explicit Reader(std::string_view payload) : in_(payload) {}

  Document read() {
    const std::string kind = in_.read("text").text;
    Value options = in_.read_record(kind);
    if (kind == "DualIV") {
      read_dual_iv(options);
    } else if (kind == "KernelGLM") {
      read_kernel_glm();
    } else {
      const Index epoch = read_policy();
      if (kind == "DIVELS") read_published(epoch);
      if (kind == "IVBandit" || kind == "KernelIGW") read_refitting();
      if (kind == "GKBUCB" || kind == "KernelUCB" || kind == "KernelTS") read_online(kind, options);
    }
    require_whole(in_.exhausted());
    add("kind", Value().set("name", kind));
    add("options", options);
    add("features", Value().set("list", std::move(features_)));
    return std::move(document_);
  }

 private:
  void add(const char* name, Value& fields) { document_.push_back({name, 1, std::move(fields)}); }
  void add(const char* name, Value&& fields) { add(name, fields); }

  // Moves features to their own section, and returns their place in it.
  Index share(Value features) {
    features_.items.push_back(std::move(features));
    return length(features_.items) - 1;
  }

  Index share_unscaled(Value map, Index size) {
    Value features;
    features.set("map", std::move(map)).set("groups", std::vector<Index>{size});
    features.set("centre", std::vector<double>()).set("unit", std::vector<double>());
    return share(std::move(features.set("usual_residual", 0.0)));
  }

  // Gives a posterior what it lacks, with the values that say nothing.
  static Value& completed(Value& posterior) {
    const auto supply = [&](const char* name, Value value) {
      if (!posterior.has(name)) posterior.set(name, std::move(value));
    };
    supply("offset", 0.0);
    supply("scale", 1.0);
    if (!posterior.has("features")) return posterior;
    supply("root", MatrixView());
    supply("prior_variances", std::vector<double>());
    supply("nuisance_centre", std::vector<double>());
    supply("per_residual", 0.0);
    supply("degrees_of_freedom", 1.0);
    supply("precision", 0.0);
    supply("certified_width", kInfinity);
    return posterior;
  }

  // Returns the epoch.
  Index read_policy() {
    Value old = in_.read("Policy");
    const std::vector<Index>& open = old["open"].integers;
    require_whole(open.size() == old["rounds"]["arms"].integers.size());
    std::vector<Index> ids;
    for (Index i = 0; i < length(open); ++i) {
      if (open[i] != 0) ids.push_back(old["ids"].integers[i]);
    }
    Value rounds = round_table(old["rounds"], [&](Index i) { return open[i] != 0; });
    const Index epoch = old["epoch"].integer();
    Value ledger = old.moved("random observed issued expired last_expired");
    add("ledger", ledger.set("ids", ids).set("rounds", std::move(rounds)));
    add("progress", old.moved("layout playing epoch epoch_end"));
    add("schema", old["schema"]);
    return epoch;
  }

  void read_published(Index epoch) {
    Value old = in_.read("Published");
    reshape_sample(old["rows"]);
    add("evidence", old.moved("rows sums").set("epoch", epoch));
    Value posterior;
    if (old.has("gamma_per_root_arm")) {
      Value& function = old["function"];
      std::vector<double> mean = function["coefficients"].reals;
      posterior.set("features", share_unscaled(function.take("features"), length(mean)));
      mean.insert(mean.begin(), function["intercept"].real());
      posterior.set("mean", mean).set("precision", std::pow(old["gamma_per_root_arm"].real(), 2));
    }
    add("posterior", completed(posterior));
  }

  // The sums of a tuned fit repeated the features of its design.
  static void split_tuned(Value& fit, Index primal) {
    fit["design"]["primal"] = primal;
    fit.set("moments", fit.take("sums").take("moments"));
  }

  void read_refitting() {
    Value old = in_.read("Refitting");
    const Index primal = old["primal"]["groups"].integers.empty() ? -1 : share(old.take("primal"));
    for (const char* half : {"older", "newer"}) {
      Value& rounds = old["history"][half]["rounds"];
      rounds = round_table(rounds, [](Index /*round*/) { return true; });
    }
    Value rounds = old.moved(
        "history rewards unsummed summed_at tested_at noncompliance controls_rejected summed");
    Value noise;
    if (rounds["summed"].integer() != 0) {
      Value sums = in_.read("RoundSums");
      unweight(sums);
      for (const char* name : {"controls", "duals"}) {
        Value features = sums.take(name);
        if (!features["groups"].integers.empty()) noise.set(name, share(std::move(features)));
      }
      rounds.set("sums", std::move(sums.set("primal", primal).set("noise", noise)));
    }
    if (old.has("log")) {
      reshape_sample(old["log"]["kept"]["rows"]);
      split_tuned(old["log"], primal);
    }
    add("evidence", old.moved("log").set("rounds", std::move(rounds)));
    add("tuning", old.moved("default_kernel tuned_at priors noises"));

    if (old["mean"].reals.empty()) {
      const double reward = old["offset"].real();
      return add("posterior",
                 Value().set("offset", reward).set("scale", std::max(std::abs(reward), 1.0)));
    }
    const double precision =
        old["rounds"].real() /
        (std::max(old["degrees_of_freedom"].real(), 1.0) * old["noise"].real());
    Value posterior = old.moved(
        "offset scale mean root prior_variances nuisance_centre degrees_of_freedom per_residual");
    if (!posterior["nuisance_centre"].reals.empty()) posterior.set("noise", noise);
    add("posterior", completed(posterior.set("features", primal).set("precision", precision)));
  }

  void read_online(const std::string& kind, Value& options) {
    Value old = in_.read("Online");
    Value certificate = kind == "GKBUCB" ? in_.read("Certificate") : Value();
    if (kind == "KernelTS") in_.read("Random");  // Its draws now follow from the decision's id.
    options.set("half_life", kInfinity);
    const auto count = [&](const char* name) {
      const double number = old[name].real();
      require_whole(number >= 0 && number <= static_cast<double>(limits::kRounds));
      return static_cast<Index>(number);
    };

    const Index columns = old["columns"].integer();
    old["points"] = reshaped(old["points"].reals, length(old["counts"].reals), columns);
    if (old["offered"].matrix().rows() == 0) old["offered"] = reshaped({}, 0, columns);
    const Index rewards = count("reward_count");
    Value likelihood = old.moved("reward_count reward_mean reward_squares origin offered");
    likelihood.set("tallies", old.moved("points counts sums summary summary_slope"));
    likelihood.set("rewards", rewards).set("newest_weight", 1.0);
    add("evidence", Value().set("likelihood", std::move(likelihood)));

    Value updates = old.moved("exact");
    updates.set("fitted_at", count("fitted_at")).set("drift", std::exp(old["log_drift"].real()));
    Value tuning = old.moved("default_kernel");
    tuning.set("tuned_at", Index{0}).set("updates", std::move(updates));
    tuning.set("priors", std::vector<double>{1, 1 / old["next_ridge"].real()});
    tuning.set("noises", std::vector<double>{1});
    if (options.has("certified") && options["certified"].integer() != 0) {
      const bool stale = certificate["certified_refits"].integer() != old["refits"].integer();
      tuning.set("certificate", certificate.moved("kernel_bound").set("stale", Index{stale}));
    }
    add("tuning", tuning);

    Value posterior;
    if (const Index size = length(old["mean"].reals) - 1; size >= 0) {
      Value map = old.take("exact_map");
      if (old.has("landmarks")) map.set("landmarks", old.take("landmarks"));
      const double amplitude = 1 / old["ridge"].real();
      posterior = certificate.moved("certified_width");
      posterior.set("features", share_unscaled(std::move(map), size)).set("mean", old.take("mean"));
      posterior.set("root", root_of_covariance(old)).set("per_residual", amplitude);
      posterior.set("prior_variances", std::vector<double>(size, amplitude));
    }
    add("posterior", completed(posterior));
  }

  void read_dual_iv(const Value& options) {
    Value old = in_.read("DualIVState");
    reshape_sample(old["kept"]["rows"]);
    const bool tuned = !(options.has("kernel") && options.has("dual_kernel") &&
                         options.has("lambda_dual") && options.has("lambda_primal"));
    if (tuned && old.has("sums")) {
      split_tuned(old, share(old["design"]["primal"]));
    } else {
      old.take("design");
    }
    const bool solved = old.has("solution");
    add("fit", (solved ? old.take("solution") : Value()).set("solved", Index{solved}));
    add("evidence", old);
  }

  void read_kernel_glm() {
    const Index columns = in_.read("int").integer();
    add("fit", (columns > 0 ? in_.read("GLMFit") : Value()).set("columns", columns));
  }

  Parser in_;
  Document document_;
  Value features_{Value::Kind::kList};
};

}  // namespace ivbandit::detail::version_1
