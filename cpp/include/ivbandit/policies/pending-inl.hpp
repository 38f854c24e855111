#pragma once

#include <algorithm>
#include <utility>

#include "ivbandit/policies/pending.hpp"

namespace ivbandit::detail {

IVBANDIT_INLINE void Pending::add(const PlayedRound& round, bool same_menu) {
  rounds_.add(round, same_menu);
  Ticket& ticket = tickets_.emplace_back();
  ticket.id = issued_++;
  ticket.open = true;
  ++open_count_;
}

IVBANDIT_INLINE Index Pending::slot_of(Index id) const {
  require(id >= 0 && id < issued_, "unknown decision id ", id, ": this policy has made ", issued_,
          " decisions, numbered from 0");
  require(is_open(id), "decision id ", id, " has already had its reward",
          id <= last_expired_ ? ", or has expired" : "");
  return place_of(id);
}

IVBANDIT_INLINE Index Pending::first_open(Index from) const {
  for (Index slot = std::max(oldest_, place_of(from)); slot < length(tickets_); ++slot) {
    if (tickets_[slot].open) return tickets_[slot].id;
  }
  return issued_;
}

IVBANDIT_INLINE void Pending::annotate(Index id, const std::string& text) {
  const Index slot = slot_of(id);
  if (!last_note_ || *last_note_ != text) last_note_ = std::make_shared<const std::string>(text);
  tickets_[slot].note = last_note_;
}

IVBANDIT_INLINE void Pending::withdraw(Index from) {
  for (Index slot = place_of(from); slot < length(tickets_); ++slot) {
    if (tickets_[slot].open) close(slot);
  }
  tidy();
}

IVBANDIT_INLINE void Pending::tidy() {
  if (2 * open_count_ >= length(tickets_)) return;
  Index kept = 0;
  Menu last;
  for (Index slot = 0; kept < open_count_; ++slot) {
    if (!tickets_[slot].open) continue;
    const PlayedRound round = rounds_[slot];
    spare_.add(round, round.actions.is(std::exchange(last, round.actions)));
    tickets_[kept++] = tickets_[slot];
  }
  tickets_.resize(kept);
  if (kept > 0) std::swap(rounds_, spare_);
  (kept > 0 ? spare_ : rounds_).clear();
  oldest_ = 0;
}

IVBANDIT_INLINE Index Pending::place_of(Index id) const {
  const Index slot = length(tickets_) - (issued_ - id);  // Right, unless some were tidied away.
  if (slot >= 0 && slot < length(tickets_) && tickets_[slot].id == id) return slot;
  return std::partition_point(tickets_.begin(), tickets_.end(),
                              [&](const Ticket& ticket) { return ticket.id < id; }) -
         tickets_.begin();
}

}  // namespace ivbandit::detail
