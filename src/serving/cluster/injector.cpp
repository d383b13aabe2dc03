#include "serving/cluster/injector.h"

#include <algorithm>

namespace dtrans::cluster {
std::optional<Fault> Injector::take(const Pool& pool, std::size_t replica, double now) {
  // A wrong result in a request that is not replayed leads to no incident.
  constexpr double kLongestToNotice = 15;
  if (injected_at_ && now - *injected_at_ > deadline_ + kLongestToNotice)
    after_incident(target_.value_or(0), now);
  if (left() == 0 || target_ || now - recovered_at_ < campaign_.pause_seconds) return std::nullopt;

  Fault fault = campaign_.faults[next_];
  const std::vector<std::size_t> working = pool.working_cards();
  const std::size_t card = fault.card.value_or(working[(fault.random_bits >> 8) % working.size()]);
  const std::vector<Card>& cards = pool.cards_of(replica);
  fault.rank = std::ranges::find(cards, card, &Card::number) - cards.begin();
  // A fault for a card that is not in use moves to the back of the campaign.
  if (const std::span rest = std::span(campaign_.faults).subspan(next_);
      std::ranges::count(working, card) == 0)
    std::ranges::rotate(rest, rest.begin() + 1);
  if (fault.rank == cards.size()) return std::nullopt;
  target_ = replica;
  return fault;
}

const Fault& Injector::on_injected(double now) {
  injected_at_ = now;
  return campaign_.faults.at(next_++);
}

void Injector::after_incident(std::size_t replica, double now) {
  if (target_ != replica) return;
  if (injected_at_) recovered_at_ = now;
  target_.reset();
  injected_at_.reset();
}

}  // namespace dtrans::cluster
