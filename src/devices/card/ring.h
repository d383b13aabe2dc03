// Runs passes on one card, or on several that split a model's tensors and so must run together.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "devices/card/card.h"

namespace dtrans::card {

class Ring {
 public:
  /// The cards must outlive it, and be in the order of their cables. Errors count them from
  /// `first_number`.
  Ring(std::vector<Card*> cards, std::size_t first_number)
      : cards_(std::move(cards)), first_number_(first_number) {}

  /// Runs a launch on each card. After a fault, or when cancelled, it resets the cores and throws;
  /// they then work again, unless a reset failed too, but their rows must be set anew. With several
  /// cards, an error names the card or the link that failed.
  void run(std::span<Launch> launches, const Monitor& monitor);

 private:
  void wait(const Monitor& monitor);
  Card::State poll(std::size_t index);
  std::string blame(std::size_t faulted);
  std::optional<std::string> describe_loss(std::size_t sender);
  [[nodiscard]] std::string name_link(std::size_t sender) const;

  std::vector<Card*> cards_;
  std::size_t first_number_;
};

}  // namespace dtrans::card
