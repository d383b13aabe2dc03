#include "devices/card/ring.h"

#include <algorithm>

#include "base/support/fail.h"

namespace dtrans::card {

void Ring::run(std::span<Launch> launches, const Monitor& monitor) {
  for (std::size_t index = 0; index < cards_.size(); ++index) cards_[index]->load(launches[index]);
  try {
    for (Card* const card : cards_) card->start(launches[0].bank);
    wait(monitor);
  } catch (const Error& error) {
    // A card that is reset first can still be sent frames by one that is reset later.
    const int rounds = cards_.size() == 1 ? 1 : 2;
    for (int round = 0; round < rounds; ++round) {
      for (Card* const card : cards_) card->recover_from(error);
    }
    throw;
  }
}

void Ring::wait(const Monitor& monitor) {
  std::vector<bool> is_done(cards_.size());
  while (true) {
    for (std::size_t index = 0; index < cards_.size(); ++index) {
      const Card::State state = is_done[index] ? Card::State::done : poll(index);
      if (state == Card::State::faulted) throw Error(ErrorKind::device, blame(index));
      is_done[index] = state == Card::State::done;
    }
    if (std::ranges::count(is_done, false) == 0) return;
    throw_if_cancelled(monitor);
    cards_[0]->transport().pause();
  }
}

Card::State Ring::poll(std::size_t index) {
  try {
    return cards_[index]->poll();
  } catch (const Error& error) {
    if (cards_.size() == 1) throw;
    fail(error.kind(), "card {}: {}", first_number_ + index, error.what());
  }
}

std::string Ring::name_link(std::size_t sender) const {
  return fmt::format("the link from card {} to card {}", first_number_ + sender,
                     first_number_ + (sender + 1) % cards_.size());
}

// Whatever fails, every card soon times out. So a timeout is blamed on a card with another fault,
// or else on a link whose two ends disagree about what has crossed it.
std::string Ring::blame(std::size_t faulted) {
  const std::size_t count = cards_.size();
  if (count == 1) return cards_[0]->describe_fault();
  const auto own_fault = [&](std::size_t index) {
    return fmt::format("card {}: {}", first_number_ + index, cards_[index]->describe_fault());
  };
  for (std::size_t index = 0; index < count; ++index) {
    const auto fault = static_cast<isa::Fault>(cards_[index]->read_register(isa::kFaultRegister));
    if (fault == isa::Fault::none || fault == isa::Fault::link_timeout) continue;
    if (fault != isa::Fault::link_error) return own_fault(index);
    const bool was_credit = cards_[index]->read_register(isa::kCulpritRegister) != 0;
    return fmt::format("{} damaged or lost a frame of {}",
                       name_link(was_credit ? index : (index + count - 1) % count),
                       was_credit ? "credits" : "data");
  }
  for (std::size_t index = 0; index < count; ++index) {
    if (const std::optional<std::string> loss = describe_loss(index)) return *loss;
  }
  return own_fault(faulted);
}

std::optional<std::string> Ring::describe_loss(std::size_t sender) {
  const std::uint32_t near = cards_[sender]->read_register(isa::kNextLinkRegister);
  const std::uint32_t far =
      cards_[(sender + 1) % cards_.size()]->read_register(isa::kPreviousLinkRegister);
  const auto blocks = static_cast<std::uint16_t>(near - far);
  const auto credits = static_cast<std::uint16_t>((far >> 16) - (near >> 16));
  if (blocks == 0 && credits == 0) return std::nullopt;
  return fmt::format(
      "{} timed out: {} blocks and {} credits were sent and never arrived; check its cable",
      name_link(sender), blocks, credits);
}

}  // namespace dtrans::card
