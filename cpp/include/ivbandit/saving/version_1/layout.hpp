// The layout of format version 1, which was a run of fields without names. It is frozen.
#pragma once

#include <string_view>
#include <utility>

#include "ivbandit/saving/value.hpp"

namespace ivbandit::detail::version_1 {

// Each record is a list of name:type. The name - drops a field, and * spills its fields into the
// record that holds it. The names are those of version 2, wherever that has the field.
//
//   int, real     One word.              text          A length, then bytes.
//   ints, reals   A length, then words.  vector, rows  Rows, columns, then entries row by row.
//   a|b|c         The number of a name.  matrix        The same, column by column.
//   ?T            A flag, then T if set. [T]           A length, then that many T.
//   {T}           As [T], for a record of numbers. It is read into one array for each field.
inline constexpr std::pair<std::string_view, std::string_view> kRecords[] = {
    // Kernels and features.
    {"Factor",
     "shape:polynomial|delta|rbf|matern degree:int offset:real nu:real lengthscales:reals "
     "columns:ints"},
    {"Term", "scale:real factors:[Factor]"},
    {"Kernel", "terms:[Term]"},
    {"Step", "parents:int scales:real -:int factors:int"},
    {"Monomials", "*:{Step} columns:ints centre:vector per_scale:vector"},
    {"Exact", "monomials:Monomials key:ints categories:[reals]"},
    {"Landmarks", "kernel:Kernel points:matrix triangle:matrix"},
    {"Map", "exact:[Exact] landmarks:?Landmarks"},
    {"Features", "map:Map groups:ints centre:vector unit:vector usual_residual:real"},
    {"Function", "features:Map coefficients:vector intercept:real"},
    {"DefaultKernel",
     "centre:vector scale:vector log_lengths:vector polynomial_parts:int context_columns:int"},

    // Dual IV.
    {"Sample", "x_columns:int z_columns:int X:reals y:reals Z:reals weights:reals"},
    {"Kept", "rows:Sample seen:int stride:int"},
    {"Moments", "weight:real mean:vector scatter:matrix"},
    {"Controls", "weights:matrix offsets:vector"},
    {"Sums", "primal:Map dual:Map controls:Controls moments:Moments"},
    {"Settings", "kernel:?Kernel dual_kernel:?Kernel lambda_dual:?real lambda_primal:?real"},
    {"Design",
     "primal:Features default_kernel:DefaultKernel dual:Map dual_ridge:real "
     "dual_lengthscales:vector controls:Controls"},
    {"Solver", "solver:auto|features|dense|low_rank"},
    {"Solution",
     "function:Function *:Solver lambda_dual:real lambda_primal:real lengthscales:vector "
     "dual_lengthscales:vector"},

    // The options of each kind.
    {"Schedule", "ends:ints factor:real longest:int"},
    {"Family", "family:bernoulli|gaussian|poisson|gamma"},
    {"Uniform",
     "seed:int max_pending:int expire_after:int default_reward:?real labels:[text] "
     "min_probability:real"},
    {"DIVELS",
     "*:Uniform kernel:Kernel dual_kernel:Kernel eta:real eta1:real eta2:real delta:real "
     "schedule:Schedule smoothness:?real"},
    {"IVBandit",
     "*:Uniform kernel:?Kernel dual_kernel:?Kernel exogenous:?ints half_life:real rank:int "
     "confounding:context|arm"},
    {"KernelIGW", "*:Uniform kernel:?Kernel half_life:real rank:int"},
    {"KernelUCB", "*:Uniform kernel:?Kernel width:real ridge:real rank:int"},
    {"KernelTS", "*:KernelUCB"},
    {"GKBUCB",
     "*:Uniform *:Family kernel:?Kernel dispersion:?real width:real ridge:?real intercept:?real "
     "offset:real rank:int certified:int norm_bound:real delta:real"},
    {"DualIV",
     "*:Settings dual:instrument|outcome_and_instrument *:Solver rank:?int column_names:[text] "
     "instrument_names:[text]"},
    {"KernelGLM",
     "kernel:Kernel *:Family dispersion:real ridge:real intercept:real rank:int "
     "column_names:[text]"},

    // What every policy has.
    {"Random", "a:int b:int c:int d:int spare:real has_spare:int"},
    {"Layout", "context:int action:int instrument:int instruments_by_arm:int"},
    {"Entry", "actions_at:int rest_at:int arms:int chosen:int"},
    {"Rounds", "*:Layout *:{Entry} values:reals"},
    {"Ticket", "ids:int open:int"},
    {"Column", "name:text categories:[text]"},
    {"Schema", "context:[Column] actions:rows value:vector"},
    {"Policy",
     "random:Random layout:?Layout playing:int schema:Schema rounds:Rounds *:{Ticket} "
     "last_expired:int issued:int expired:int epoch:int epoch_end:int observed:int"},

    // The state of IVBandit and KernelIGW. RoundSums follows if `summed` is set.
    {"Half", "rounds:Rounds taken:ints rewards:reals"},
    {"History", "complete:int older:Half newer:Half"},
    {"Information", "-:matrix -:vector -:real -:real -:real"},
    {"Log", "settings:Settings kept:Kept design:Design sums:Sums -:?Information rank:int"},
    {"Group", "-:int priors:real -:real -:real -:int"},
    {"Source", "noises:real -:real -:real -:int"},
    {"Refitting",
     "history:History noncompliance:int primal:Features default_kernel:DefaultKernel log:?Log "
     "controls_rejected:int offset:real scale:real mean:vector root:matrix prior_variances:vector "
     "nuisance_centre:vector noise:real degrees_of_freedom:real rounds:real per_residual:real "
     "*:{Group} *:{Source} summed:int rewards:int unsummed:int tuned_at:int summed_at:int "
     "tested_at:int"},
    {"RoundSums",
     "noncompliance:int controls:Features duals:Features played:Moments offered:Moments "
     "rounds:real squared_weights:real inverse_arms:real"},

    // The state of GKBUCB, KernelUCB and KernelTS. Certificate follows in the first, and Random in
    // the last.
    {"Deferred", "deferred_arms:int deferred_weights:real -:int"},
    {"Online",
     "ridge:real next_ridge:real default_kernel:DefaultKernel -:real -:int -:real exact_map:Map "
     "landmarks:?Landmarks mean:vector covariance:matrix arm_features:matrix -:vector -:vector "
     "*:{Deferred} -:matrix -:int columns:int points:reals counts:reals sums:reals summary:matrix "
     "summary_slope:vector reward_count:real reward_mean:real reward_squares:real origin:real "
     "fitted_at:real log_drift:real exact:int offered:matrix -:vector refits:int"},
    {"Certificate", "kernel_bound:real certified_width:real certified_refits:int"},

    // The state of the other kinds. KernelGLM has its columns, and then GLMFit if those are not 0.
    {"Published", "rows:Sample sums:?Sums function:Function gamma_per_root_arm:?real"},
    {"DualIVState",
     "kept:Kept design:Design sums:?Sums solution:?Solution designed_at:int *:Solver"},
    {"GLMFit", "function:Function map:Map centre:vector covariance:matrix per_residual:real"},
};

// Removes the text up to the first separator, and returns it.
inline std::string_view cut(std::string_view& text, char separator) {
  const std::string_view first = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

class Parser {
 public:
  explicit Parser(std::string_view payload) : in_(payload) {}

  bool exhausted() const { return in_.exhausted(); }

  Value read(std::string_view type) {
    if (type == "int") return in_.word();
    if (type == "real") return in_.word<double>();
    if (type == "text") return std::string(in_.text());
    if (type == "ints") return in_.words<Index>(in_.count());
    if (type == "reals") return in_.words<double>(in_.count());
    if (type == "vector" || type == "rows" || type == "matrix") return read_matrix(type);
    if (type.find('|') != std::string_view::npos) return read_choice(type);
    if (type.front() == '{') return read_table(type.substr(1, type.size() - 2));
    if (type.front() != '[') return read_record(type);
    Value list(Value::Kind::kList);
    for (Index left = in_.count(); left > 0; --left)
      list.items.push_back(read(type.substr(1, type.size() - 2)));
    return list;
  }

  Value read_record(std::string_view record) {
    Value result;
    each_field(record, [&](std::string_view name, std::string_view type) {
      const bool optional = type.front() == '?';
      if (optional && in_.word() == 0) return;
      Value value = read(type.substr(optional ? 1 : 0));
      if (name == "*") {
        for (Index i = 0; i < length(value.items); ++i)
          result.set(value.names[i], std::move(value.items[i]));
      } else if (name != "-") {
        result.set(name, std::move(value));
      }
    });
    return result;
  }

 private:
  // Calls visit(name, type) for each field of a record.
  template <typename Visit>
  static void each_field(std::string_view record, const Visit& visit) {
    const auto* found = std::find_if(std::begin(kRecords), std::end(kRecords),
                                     [&](const auto& each) { return each.first == record; });
    require_whole(found != std::end(kRecords));
    for (std::string_view fields = found->second; !fields.empty();) {
      std::string_view field = cut(fields, ' ');
      const std::string_view name = cut(field, ':');
      visit(name, field);
    }
  }

  Value read_table(std::string_view record) {
    Value result;
    each_field(record, [&](std::string_view name, std::string_view type) {
      if (name != "-")
        result.set(name, Value(type == "int" ? Value::Kind::kIntegers : Value::Kind::kReals));
    });
    for (Index left = in_.count(); left > 0; --left) {
      each_field(record, [&](std::string_view name, std::string_view type) {
        if (name == "-") in_.word();
        if (name != "-" && type == "int") result[name].integers.push_back(in_.word());
        if (name != "-" && type == "real") result[name].reals.push_back(in_.word<double>());
      });
    }
    return result;
  }

  Value read_matrix(std::string_view type) {
    const auto [rows, columns] = in_.shape();
    std::vector<double> entries = in_.words<double>(rows * columns);
    if (type == "rows") return MatrixView(entries.data(), rows, columns);
    if (type == "matrix")
      return MatrixView(RowMatrix(Eigen::Map<Matrix>(entries.data(), rows, columns)));
    require_whole(columns == 1);
    return entries;
  }

  Value read_choice(std::string_view names) {
    for (auto skipped = in_.word<std::uint64_t>(); skipped > 0 && !names.empty(); --skipped)
      cut(names, '|');
    require_whole(!names.empty());
    return std::string(cut(names, '|'));
  }

  ByteReader in_;
};

}  // namespace ivbandit::detail::version_1
