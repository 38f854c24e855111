// What a service, a journal or a simulation needs of a policy: to decide and to learn without its
// ledger.
#pragma once

#include <optional>

#include "ivbandit/policies/policy.hpp"

namespace ivbandit::detail {

// The draw for an id, in a deployment or a service that has this seed.
inline std::uint64_t seed_for(std::uint64_t seed, std::string_view id) {
  return child_seed(seed, RecordEncoder::hash_of(id));
}

// Whether the decision that has this seed is among a share of them that is held out.
inline bool is_held_out(std::uint64_t seed, double share) {
  constexpr std::uint64_t kStream = 4;  // The draw's generator starts from those before it.
  return unit_interval(child_seed(seed, kStream)) < share;
}

struct Backstage {
  static Encoded encode(const Policy& policy, Span<Fields> contexts, Span<Item> items) {
    return policy.reading_schema().encode(contexts, items);
  }
  static Encoded encode(const Snapshot& frozen, Span<Fields> contexts, Span<Item> items) {
    return frozen.chooser_.encode(contexts, items);
  }
  static const Vocabulary& vocabulary(const Snapshot& frozen) { return frozen.chooser_.vocabulary; }
  static Vocabulary vocabulary(const Policy& policy) { return policy.reading_schema().vocabulary; }
  // No context is then a record whose fields are all missing.
  template <typename Reader>
  static bool takes_any_record(const Reader& reader) {
    const Vocabulary::Encoder& encoder = reader.chooser_.vocabulary.context;
    return encoder && !encoder->is_of_table();
  }
  static void keep(Policy& policy, const Vocabulary& next) { policy.chooser_.vocabulary = next; }

  static Pending& pending(Policy& policy) { return policy.ledger_.pending(); }
  static const RewardTrace& trace(const Policy& policy) { return policy.trace_; }

  // The policy must be an IVBandit that has had a pilot of the log, and an end of its epoch.
  static LogShare share_of(const Policy& pilot, const Log& log, const Execution& execution) {
    check_log(log, pilot.chooser_.needs.largest);
    pilot.chooser_.layout.value().require_inputs(Layout::of(log));
    return std::get<GuardedLearners>(pilot.learner_).share_of(log, execution);
  }

  // Makes the epoch due. Of a share that does not suit the pilot, it takes only the trace.
  static void add_share(Policy& pilot, const LogShare& share, const Execution& execution);

  // For any policy, also one that has no standard errors to give.
  static Snapshot freeze(const Policy& policy) {
    return {policy.reading_schema(), policy.learner_, policy.turn()};
  }

  static bool has_started(const Policy& policy) { return policy.chooser_.playing; }

  // Shows the policy a round, as a decision does. The first fixes the widths of its inputs.
  static void show(Policy& policy, const Rounds& shown);

  // A proposal for each place, or just one if there are 0. `waiting` counts the decisions that have
  // been made so, and not learnt.
  static std::vector<Proposal> propose(const Policy& policy, const Rounds& round, Index places,
                                       Index waiting, std::uint64_t seed) {
    return propose(policy.chooser_, policy.beliefs(), &policy.learner_, round, places, waiting,
                   seed);
  }
  static std::vector<Proposal> propose(const Snapshot& frozen, const Rounds& round, Index places,
                                       Index waiting, std::uint64_t seed) {
    return propose(frozen.chooser_, *frozen.beliefs_, frozen.learner_.get(), round, places, waiting,
                   seed);
  }

  // The same for uniform play among the arms that the policy would have chosen from.
  static std::vector<Proposal> propose_uniform(const Policy& policy, const Rounds& round,
                                               Index places, std::uint64_t seed) {
    Chooser blind = policy.chooser_;
    blind.explorers.read_records = false;
    return propose(blind, NoLearner().beliefs(), nullptr, round, places, 0, seed);
  }

  // The probabilities if no decision were waiting: (n, K), or for slates (n, places, K).
  static std::vector<double> probabilities(const Policy& policy, const Rounds& rounds, Index places,
                                           const Execution& execution);

  static void require_places(const Policy& policy, Index id, Index places) {
    policy.require_places(id, places);
  }

  // Throws if the policy could not learn this outcome of a decision among so many arms, which is 0
  // for an interval. It reads only what never changes after the start.
  static void check_outcome(const Policy& policy, Index arms, Index chosen, double reward,
                            std::optional<Index> taken);

  // Calls visit(id, round) for each reward of a batch that observe_batch would take.
  template <typename Visit>
  static void inspect(Policy& policy, Span<Index> ids, Span<double> rewards, Span<Index> taken,
                      const Visit& visit) {
    policy.ledger_.inspect(ids, rewards, taken, [&](Index id, const RewardedRound& round) {
      policy.check_reward(round);
      visit(id, round);
    });
  }

  static bool has_learnt(const Policy& policy) { return policy.has_learnt(); }
  static const Explorer& explorer(const Policy& policy) {
    return policy.chooser_.explorers.of_kernel;
  }

  // The rounds as plain arms, which last as long as `offer` is left alone.
  static const Rounds& checked(const Policy& policy, const Rounds& shown, Offer& offer) {
    return policy.checked(shown, offer);
  }

  // Only for numbers that are not finite, or too large for the policy's kernels.
  static void check_values(const Policy& policy, const Rounds& rounds) {
    check_rounds(rounds, policy.chooser_.needs.largest);
  }

  // Decides checked rounds as choose_batch would, but opens no decision. The probabilities are fit
  // for the policy's learner alone.
  static void decide_unbooked(Policy& policy, const Rounds& rounds, Index waiting,
                              std::vector<double>& probabilities, std::vector<Draw>& draws);

  // Throws if the policy could not learn this reward.
  static void check_reward(const Policy& policy, const RewardedRound& round) {
    require_finite(Span<double>(&round.reward, 1), "reward", policy.chooser_.needs.largest.reward);
    policy.check_reward(round);
  }

  // Learns the reward of such a decision. A batch of several ends with finish_batch.
  static void learn_unbooked(Policy& policy, const RewardedRound& round) {
    check_reward(policy, round);
    policy.learn(round, {});
    policy.ledger_.count_unbooked(0, 1);
  }
  static void finish_batch(Policy& policy) { policy.finish_refit({}); }
  static const Layout& layout(const Policy& policy) { return policy.chooser_.layout.value(); }

  // Learns from a proposal's reward, and ends an epoch if one is due.
  static void learn(Policy& policy, const Rounds& shown, const Proposal& made, double reward,
                    std::optional<Index> taken, const Execution& execution);

 private:
  static std::vector<Proposal> propose(const Chooser& chooser, const Beliefs& beliefs,
                                       const AnyLearner* learner, const Rounds& round, Index places,
                                       Index waiting, std::uint64_t seed) {
    if (places != 0)
      return chooser.propose_slate(beliefs, learner, round, places, waiting * places, seed);
    std::vector<Proposal> result;
    result.push_back(chooser.propose(beliefs, learner, round, waiting, seed));
    return result;
  }
};

}  // namespace ivbandit::detail
