#include "engine/state_cache.h"

#include "engine/kv_cache.h"

namespace dtrans::engine {

std::size_t StateCache::State::length_if_it_starts(std::span<const Token> others) const {
  return is_known && common_prefix(tokens, others) == tokens.size() ? tokens.size() : 0;
}

StateCache::StateCache(Checkpoints* device)
    : device_(device),
      slots_(device != nullptr && device->checkpoints() > 0 ? device->state_slots() : 0),
      states_(slots_ + (device != nullptr ? device->checkpoints() : 0)) {}

std::size_t StateCache::longest(std::span<const Token> tokens) const {
  std::size_t length = 0;
  for (const State& state : states_) length = std::max(length, state.length_if_it_starts(tokens));
  return length;
}

std::size_t StateCache::resume(std::size_t slot, std::span<const Token> tokens) {
  // Without checkpoints after them, the slots are as many as the jobs have named.
  if (slot >= slots_) states_.resize(slots_ = slot + 1);
  std::size_t best = slot;
  std::size_t length = states_[slot].length_if_it_starts(tokens);
  for (std::size_t other = 0; other < states_.size() && has_checkpoints(); ++other) {
    if (states_[other].length_if_it_starts(tokens) <= length) continue;
    best = other;
    length = states_[other].tokens.size();
  }
  if (best != slot) device_->copy_state(best, slot);
  states_[best].last_use = ++uses_;
  states_[slot].tokens.assign(tokens.begin(), tokens.begin() + static_cast<std::ptrdiff_t>(length));
  states_[slot].is_known = true;
  return length;
}

void StateCache::commit(std::size_t slot, std::span<const Token> tokens) {
  State& state = states_[slot];
  const std::span more = tokens.subspan(state.tokens.size());
  state.tokens.insert(state.tokens.end(), more.begin(), more.end());
  state.is_known = true;
}

void StateCache::save(std::size_t slot) {
  const State& own = states_[slot];
  if (!has_checkpoints() || !own.is_known || own.tokens.empty()) return;
  const std::span saved = std::span(states_).subspan(slots_);
  auto place = std::ranges::find(saved, own.tokens, &State::tokens);
  if (place == saved.end()) {
    place = std::ranges::min_element(saved, {}, &State::last_use);
    copy_out(slot, *place);
  }
  place->last_use = ++uses_;
  place->drafting_slot.reset();
}

void StateCache::save_before_draft(std::size_t slot) {
  const std::span saved = std::span(states_).subspan(slots_);
  auto place = std::ranges::find(saved, std::optional(slot), &State::drafting_slot);
  if (place == saved.end()) place = std::ranges::min_element(saved, {}, &State::last_use);
  copy_out(slot, *place);
  place->last_use = ++uses_;
  place->drafting_slot = slot;
}

void StateCache::copy_out(std::size_t slot, State& checkpoint) {
  device_->copy_state(slot, &checkpoint - states_.data());
  checkpoint.tokens = states_[slot].tokens;
}

}  // namespace dtrans::engine
