// What a policy learns, and from which evidence. It follows from the options and from what the data
// are, whatever the order in which they came:
//
//                                                    f is learnt from    choices rest on
//   no kernel given, nothing confounded              rows                the same
//   no kernel given, instruments or declined offers  rounds              rows
//   a kernel given, or a log that rows cannot read   rounds or points    the same
//
// evidence/evidence.hpp has the three kinds. The second learner exists for the target kReward only.
// It is also there wherever f would rank the arms wrongly: because the hidden variable treats them
// differently, or because offers are declined.
#pragma once

#include <optional>

#include "ivbandit/evidence/evidence.hpp"

namespace ivbandit::detail {

// Facts about the data. None of them is ever taken back.
struct Profile {
  Layout layout;  // Of live rounds, or before those of a log, without its instruments and doses.
  bool live = false;  // Whether there has been a round.
  bool has_log = false;
  bool has_logged_doses = false;
  bool has_confounded_log = false;
  // Whether some evidence can be read over a kernel only. That holds for a log with instruments,
  // unless its context is exogenous and it has a continuous dose or more levels than a kernel
  // should read. Its first piece speaks for it.
  bool needs_kernel = false;
  bool has_declined_offers = false;
  bool arms_differ =
      false;  // Whether a test has shown that the hidden variable treats arms differently.

  Profile with_round(const Layout& shown) const;
  Profile with_log(const Log& log, const LearnerSettings& settings) const;
};

enum class EvidenceKind : std::uint8_t { kRows, kPoints, kRounds };

struct LearnerPlan {
  EvidenceKind evidence = EvidenceKind::kRows;
  Inputs inputs;

  bool watches = false;  // Whether its errors are watched for change.

  // The rows of a log lack the instruments that live rounds show.
  bool reads_logs() const { return !inputs.layout.reads_instruments; }
};

struct Plan {
  LearnerPlan effects;  // Of f.
  std::optional<LearnerPlan>
      earnings;  // Of what a choice earns, where that needs a learner of its own.
};

Plan plan_for(const LearnerSettings& settings, const Profile& profile);

}  // namespace ivbandit::detail
