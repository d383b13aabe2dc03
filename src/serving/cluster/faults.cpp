#include "serving/cluster/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "base/support/fail.h"
#include "base/support/strings.h"
#include "base/support/utf8.h"

namespace dtrans::cluster {
namespace {

constexpr std::size_t kMostFaults = 100'000;

[[noreturn]] void reject(std::string_view item, std::string_view problem) {
  fail(ErrorKind::invalid_argument, "cannot inject {}: {}", quote(item), problem);
}

// Takes `mark`, and the number after it, off the front of `rest`.
template <class Number>
std::optional<Number> take(std::string_view item, std::string_view& rest, char mark, Number most) {
  if (!rest.starts_with(mark)) return std::nullopt;
  rest.remove_prefix(1);
  const std::optional<Number> number = take_number<Number>(rest);
  if (!number || !(*number >= 0 && *number <= most))
    reject(item, fmt::format("{} must be followed by a number from 0 to {}", mark, most));
  return number;
}

void add_faults(std::string_view item, std::string_view name, std::string_view& rest,
                std::size_t cards, std::vector<Fault>& faults) {
  const auto* const known = std::ranges::find(kFaultNames, name);
  if (known == kFaultNames.end())
    reject(item, fmt::format("the kinds are {}", fmt::join(kFaultNames, ", ")));
  const Fault fault{static_cast<FaultKind>(known - kFaultNames.begin()),
                    take(item, rest, '@', cards - 1)};
  faults.insert(faults.end(), take(item, rest, '*', kMostFaults).value_or(1), fault);
  if (faults.size() > kMostFaults) reject(item, fmt::format("the limit is {}", kMostFaults));
}

}  // namespace

Campaign parse_campaign(std::string_view text, std::size_t cards) {
  Campaign campaign;
  std::uint64_t seed = 0;
  while (!text.empty()) {
    std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
    const std::string_view name = item.substr(0, item.find_first_of("=@*: "));
    std::string_view rest = item.substr(name.size());
    if ((name == "seed" || name == "every") && !rest.starts_with('='))
      reject(item, "it needs = and a number");
    if (name == "seed") {
      seed = take(item, rest, '=', ~std::uint64_t{0}).value_or(0);
    } else if (name == "every") {
      campaign.pause_seconds = take(item, rest, '=', 1e6).value_or(0);
    } else {
      add_faults(item, name, rest, cards, campaign.faults);
    }
    if (rest.find_first_not_of(' ') != std::string_view::npos)
      reject(item, "write KIND, KIND@CARD, KIND*COUNT, KIND@CARD*COUNT, every=SECONDS or seed=N");
  }

  // std::shuffle differs between libraries.
  std::mt19937_64 random(seed);
  for (std::size_t index = 0; index < campaign.faults.size(); ++index) {
    campaign.faults[index].random_bits = random();
    std::swap(campaign.faults[index], campaign.faults[random() % (index + 1)]);
  }
  return campaign;
}

}  // namespace dtrans::cluster
