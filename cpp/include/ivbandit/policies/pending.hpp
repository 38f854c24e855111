// Decisions that wait for their reward.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ivbandit/data/round_store.hpp"

namespace ivbandit::detail {

// Ids count up from 0. Memory follows the number of open decisions, however old the oldest is.
class Pending {
 public:
  Pending() = default;
  explicit Pending(const Layout& layout) : rounds_(layout), spare_(layout) {}

  Index size() const { return open_count_; }
  Index issued() const { return issued_; }
  Index expired() const { return expired_; }

  void add(const PlayedRound& round, bool same_menu = false) {
    rounds_.add(round, same_menu);
    Ticket& ticket = tickets_.emplace_back();
    ticket.id = issued_++;
    ticket.open = true;
    ++open_count_;
  }

  // Passes over ids, which no reward will then be taken for.
  void skip(Index count) { issued_ += count; }

  bool is_open(Index id) const {
    if (id < 0) return false;
    const Index slot = place_of(id);
    return slot < length(tickets_) && tickets_[slot].id == id && tickets_[slot].open;
  }

  // Where an open decision is kept. Slots stay valid until tidy().
  Index slot_of(Index id) const {
    require(id >= 0 && id < issued_, "unknown decision id ", id, ": this policy has made ", issued_,
            " decisions, numbered from 0");
    require(is_open(id), "decision id ", id, " has already had its reward",
            id <= last_expired_ ? ", or has expired" : "");
    return place_of(id);
  }

  // The id of the oldest open decision from this id on, or else that of the next decision.
  Index first_open(Index from = 0) const {
    for (Index slot = std::max(oldest_, place_of(from)); slot < length(tickets_); ++slot) {
      if (tickets_[slot].open) return tickets_[slot].id;
    }
    return issued_;
  }

  // A caller's text, such as the names of the arms, which is kept while the decision is open.
  void annotate(Index id, const std::string& text) {
    const Index slot = slot_of(id);
    if (!last_note_ || *last_note_ != text) last_note_ = std::make_shared<const std::string>(text);
    tickets_[slot].note = last_note_;
  }
  std::string note(Index id) const {
    const auto& text = tickets_[slot_of(id)].note;
    return text ? *text : "";
  }

  PlayedRound operator[](Index slot) const { return rounds_[slot]; }

  void close(Index slot) {
    tickets_[slot].open = false;
    --open_count_;
  }

  // Closes the open decisions from this id on, which nobody will answer.
  void withdraw(Index from) {
    for (Index slot = place_of(from); slot < length(tickets_); ++slot) {
      if (tickets_[slot].open) close(slot);
    }
    tidy();
  }

  // Drops the oldest decisions until at most `kept` are open, and none is followed by `age` others.
  template <typename OnExpiry>
  void expire(Index kept, Index age, const OnExpiry& on_expiry) {
    for (; open_count_ > kept || (open_count_ > 0 && issued_ - tickets_[oldest_].id > age);
         ++oldest_) {
      if (!tickets_[oldest_].open) continue;
      on_expiry(tickets_[oldest_].id, rounds_[oldest_]);
      close(oldest_);
      last_expired_ = tickets_[oldest_].id;
      ++expired_;
    }
    tidy();
  }

  // Reclaims closed slots once they are the majority, which is constant time on average.
  void tidy() {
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

 private:
  friend struct Stored<Pending>;

  struct Ticket {
    Index id = 0;
    bool open = false;
    std::shared_ptr<const std::string> note = {};
  };

  // The first slot whose id is not below this one.
  Index place_of(Index id) const {
    const Index slot = length(tickets_) - (issued_ - id);  // Right, unless some were tidied away.
    if (slot >= 0 && slot < length(tickets_) && tickets_[slot].id == id) return slot;
    return std::partition_point(tickets_.begin(), tickets_.end(),
                                [&](const Ticket& ticket) { return ticket.id < id; }) -
           tickets_.begin();
  }

  RoundStore rounds_;
  RoundStore spare_;
  std::vector<Ticket> tickets_;
  std::shared_ptr<const std::string> last_note_;
  Index oldest_ = 0;  // No slot before this one is open.
  Index open_count_ = 0;
  Index issued_ = 0;
  Index expired_ = 0;
  Index last_expired_ = -1;
};

}  // namespace ivbandit::detail
