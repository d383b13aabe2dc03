// The Engine's bookkeeping for what a sequence keeps beside its KV pages: recurrent state, and the
// rings of sliding windows. Such a state serves only the position at which it stands. To go on from
// any other, a sequence takes the latest copy before it, a checkpoint, and computes the rest again.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "dtrans/types.h"

namespace dtrans::engine {

/// A device that has more states than slots. Each slot has the state of its own number.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;

  /// How many checkpoints follow the slots' states, which may be 0.
  [[nodiscard]] virtual std::size_t checkpoints() const = 0;
  /// The first checkpoint's number.
  [[nodiscard]] virtual std::size_t state_slots() const = 0;

  /// Takes effect before the next step.
  virtual void copy_state(std::size_t from, std::size_t to) = 0;
};

class StateCache {
 public:
  /// Without a `device`, a slot can go on only from its own state, or from position 0.
  explicit StateCache(Checkpoints* device);

  [[nodiscard]] bool has_checkpoints() const { return states_.size() > slots_; }

  /// The longest start of `tokens` for which there is a state.
  [[nodiscard]] std::size_t longest(std::span<const Token> tokens) const;

  /// Gives the slot the state for as much of `tokens` as it can, and returns how much that is.
  std::size_t resume(std::size_t slot, std::span<const Token> tokens);

  /// A step is about to change the slot's state. It is of no use unless `commit` follows.
  void begin(std::size_t slot) { states_[slot].is_known = false; }
  /// The slot's state is now that after `tokens`, which go on from those that it had.
  void commit(std::size_t slot, std::span<const Token> tokens);

  /// Copies the slot's state to the checkpoint that was least recently used.
  void save(std::size_t slot);
  /// The same, but to the one that the slot's last draft took, so that drafts evict no others.
  void save_before_draft(std::size_t slot);

 private:
  struct State {
    std::vector<Token> tokens;
    bool is_known = true;
    std::uint64_t last_use = 0;
    std::optional<std::size_t> drafting_slot = {};

    [[nodiscard]] std::size_t length_if_it_starts(std::span<const Token> others) const;
  };

  void copy_out(std::size_t slot, State& checkpoint);

  Checkpoints* device_;
  std::size_t slots_;
  std::vector<State> states_;
  std::uint64_t uses_ = 0;
};

}  // namespace dtrans::engine
