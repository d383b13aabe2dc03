#include "serving/cluster/pool.h"

#include <fmt/format.h>

#include <algorithm>

namespace dtrans::cluster {
Pool::Pool(const std::vector<Card>& cards, const Rules& rules)
    : rules_(rules), replicas_(rules.replicas), failures_(cards.size()) {
  for (const Card& card : cards) {
    if (card.number < rules.replicas * rules.cards) {
      replicas_[card.number / rules.cards].push_back(card);
    } else {
      spares_.push_back(card);
    }
  }
}

std::size_t Pool::working_replicas() const {
  return std::ranges::count_if(replicas_, [](const auto& cards) { return !cards.empty(); });
}

std::vector<std::size_t> Pool::working_cards() const {
  std::vector<std::size_t> numbers;
  for (const std::vector<Card>& cards : replicas_)
    std::ranges::transform(cards, std::back_inserter(numbers), &Card::number);
  return numbers;
}

std::size_t Pool::ranks_beside(const Card& card) const {
  std::size_t ranks = 0;
  for (const std::vector<Card>& cards : replicas_)
    ranks += std::ranges::count(cards, card.host, &Card::host);
  return ranks;
}

bool Pool::can_lose_one() const {
  return spares_.size() + working_cards().size() > rules_.fewest_cards;
}

std::string Pool::after_failure(std::size_t replica, std::size_t rank, double seconds_worked) {
  constexpr double kLongEnough = 20;
  Card& card = replicas_[replica][rank];
  std::size_t& failures = failures_[card.number];
  failures = seconds_worked > kLongEnough ? 1 : failures + 1;
  if (failures >= rules_.most_failures && can_lose_one()) return leave_out(replica, rank);
  if (spares_.empty()) return "relaunched on the same cards";
  spares_.push_back(card);
  card = spares_.front();
  spares_.pop_front();
  return fmt::format("relaunched with card {} in its place", card.number);
}

std::string Pool::leave_out(std::size_t replica, std::size_t rank) {
  std::vector<Card>& cards = replicas_[replica];
  if (!spares_.empty()) {
    cards[rank] = spares_.front();
    spares_.pop_front();
    return fmt::format("left out, and card {} takes its place", cards[rank].number);
  }
  cards.erase(cards.begin() + static_cast<std::ptrdiff_t>(rank));
  if (cards.size() >= rules_.fewest_cards)
    return fmt::format("left out, and its replica goes on with {}",
                       cards.size() == 1 ? "one card" : fmt::format("{} cards", cards.size()));
  spares_.assign(cards.begin(), cards.end());
  cards.clear();
  return "left out, and other replicas take its requests";
}

}  // namespace dtrans::cluster
