// Decisions that wait for their reward.
#pragma once

#include <memory>
#include <string>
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

  void add(const PlayedRound& round, bool same_menu = false);

  // Passes over ids, which no reward will then be taken for.
  void skip(Index count) { issued_ += count; }

  bool is_open(Index id) const {
    if (id < 0) return false;
    const Index slot = place_of(id);
    return slot < length(tickets_) && tickets_[slot].id == id && tickets_[slot].open;
  }

  // Where an open decision is kept. Slots stay valid until tidy().
  Index slot_of(Index id) const;

  // The id of the oldest open decision from this id on, or else that of the next decision.
  Index first_open(Index from = 0) const;

  // A caller's text, such as the names of the arms, which is kept while the decision is open.
  void annotate(Index id, const std::string& text);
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
  void withdraw(Index from);

  // Drops the oldest decisions until at most `kept` are open, and none is followed by `age` others.
  // A slate goes whole.
  template <typename OnExpiry>
  void expire(Index kept, Index age, const OnExpiry& on_expiry) {
    bool within_slate = false;
    for (; open_count_ > kept ||
           (open_count_ > 0 && (within_slate || issued_ - tickets_[oldest_].id > age));
         ++oldest_) {
      if (!tickets_[oldest_].open) continue;
      const PlayedRound round = rounds_[oldest_];
      within_slate = round.place.index + 1 < round.place.count;
      on_expiry(tickets_[oldest_].id, round);
      close(oldest_);
      last_expired_ = tickets_[oldest_].id;
      ++expired_;
    }
    tidy();
  }

  // Reclaims closed slots once they are the majority, which is constant time on average.
  void tidy();

 private:
  friend struct Stored<Pending>;

  struct Ticket {
    Index id = 0;
    bool open = false;
    std::shared_ptr<const std::string> note = {};
  };

  // The first slot whose id is not below this one.
  Index place_of(Index id) const;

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
