#include <array>

#include "base/support/fail.h"
#include "dtrans/estimate.h"

namespace dtrans {
namespace {

enum class Noticed { at_once, by_deadline, by_checks };

struct Cause {
  double count;
  Noticed noticed;
};

// "The Llama 3 Herd of Models", table 5. A cause that might be silent is assumed to be.
constexpr double kCardSeconds = 16384.0 * 54 * 86400;
constexpr auto kCauses = std::to_array<Cause>({
    {148, Noticed::by_deadline},  // Faulty card.
    {72, Noticed::by_checks},     // HBM.
    {54, Noticed::at_once},       // Software.
    {35, Noticed::by_deadline},   // Switch or cable.
    {32, Noticed::by_deadline},   // Host maintenance.
    {19, Noticed::by_checks},     // On-chip memory.
    {17, Noticed::by_deadline},   // The card's system processor.
    {7, Noticed::by_deadline},    // Network card.
    {7, Noticed::by_deadline},    // A collective timed out.
    {6, Noticed::by_checks},      // Silent corruption.
    {6, Noticed::by_checks},      // Thermal.
    {16, Noticed::by_deadline},   // Other parts of a host.
});

// Reading the weights back takes a fiftieth of the time, as in
// serving/cluster/integrity_checker.cpp.
constexpr double kUploadsPerSweep = 50;

}  // namespace

FleetEstimate estimate_fleet(const Estimate& replica, const FleetOptions& options) {
  const EstimateOptions& work = replica.options;
  if (options.cards < work.cards) {
    fail(ErrorKind::invalid_argument, "a fleet of {} cards cannot hold a model on {}",
         options.cards, work.cards);
  }
  const double upload =
      static_cast<double>(replica.card_weight_bytes) / (options.upload_gb_per_second * 1e9);
  double interruptions = 0;
  double noticing = 0;
  for (const auto [count, noticed] : kCauses) {
    interruptions += count;
    if (noticed == Noticed::by_deadline) noticing += count * options.deadline_seconds;
    if (noticed == Noticed::by_checks) noticing += count * upload * kUploadsPerSweep;
  }
  // The requests are half done, on average, and all their tokens are a prompt again.
  const double refill =
      replica.first_token_ms() / 1e3 *
      (1 + static_cast<double>(work.new_tokens) / 2 / static_cast<double>(work.prompt_tokens));
  const double lost = noticing / interruptions + options.relaunch_seconds + upload + refill;

  const auto rate_of = [&](std::size_t cards) {
    return interruptions / kCardSeconds * static_cast<double>(cards);
  };
  return {rate_of(options.cards) * 86400, lost, 1 / (1 + rate_of(options.cards) * lost),
          1 / (1 + rate_of(work.cards) * lost), (1 / 0.99 - 1) / rate_of(options.cards)};
}

}  // namespace dtrans
