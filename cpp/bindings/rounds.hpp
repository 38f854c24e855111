// Python's rounds, as the core reads them.
#pragma once

#include "convert.hpp"
#include "ivbandit/data/rounds.hpp"

namespace ivbandit::bindings {

// From the Rounds of Python's policies._rounds module, which must outlive the result.
inline Rounds rounds_of(py::handle given) {
  // Each name is made once, as a lookup by plain text would make it anew.
#define IVBANDIT_PART(name)                                          \
  [&] {                                                              \
    static const py::handle key = PyUnicode_InternFromString(#name); \
    return py::getattr(given, key);                                  \
  }()
  Rounds rounds;
  rounds.size = IVBANDIT_PART(size).cast<Index>();
  rounds.arms = IVBANDIT_PART(arms).cast<Index>();
  rounds.contexts = table(IVBANDIT_PART(contexts));
  rounds.actions = table(IVBANDIT_PART(actions));
  rounds.instruments = table(IVBANDIT_PART(instruments));
  rounds.instruments_by_arm = IVBANDIT_PART(instruments_by_arm).cast<bool>();
  rounds.value = table(IVBANDIT_PART(value));
  rounds.available = table(IVBANDIT_PART(available));
  rounds.cost = table(IVBANDIT_PART(cost));
  rounds.one_hot_columns = IVBANDIT_PART(one_hot_columns).cast<Index>();
  rounds.interval = table(IVBANDIT_PART(interval));
  rounds.unit_cost = table(IVBANDIT_PART(unit_cost));
  rounds.context_pairs = table(IVBANDIT_PART(context_pairs));
  rounds.item_keys = table(IVBANDIT_PART(item_keys));
#undef IVBANDIT_PART
  return rounds;
}

}  // namespace ivbandit::bindings
