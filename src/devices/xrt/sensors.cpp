#include "devices/xrt/sensors.h"

#include <algorithm>

#include "base/support/json.h"
#include "base/support/strings.h"

namespace dtrans::xrt {
namespace {

// XRT writes every value as a string, and an empty list too.
template <class Number>
std::optional<Number> number_in(const Json& value) {
  return leading_number<Number>(value.string_or(""));
}

std::vector<Json> list_in(const Json& value) {
  return value.is_array() ? value.elements() : std::vector<Json>();
}

void read_errors(const Json& report, BoardHealth& health) {
  for (const Json& memory : list_in(report["board"]["memory"]["memories"])) {
    const Json errors = memory["extended_info"]["ecc"]["error"];
    if (const auto count = number_in<std::uint64_t>(errors["correctable"]["count"]))
      health.corrected_errors = health.corrected_errors.value_or(0) + *count;
    if (const auto count = number_in<std::uint64_t>(errors["uncorrectable"]["count"]))
      health.uncorrected_errors = health.uncorrected_errors.value_or(0) + *count;
  }
}

void read_temperature(const Json& report, BoardHealth& health) {
  for (const Json& sensor : list_in(report["thermals"])) {
    if (sensor.is_object() && sensor["is_present"].string_or("") == "true")
      health.celsius = std::max(health.celsius, number_in<double>(sensor["temp_C"]));
  }
}

void read_power(const Json& report, BoardHealth& health) {
  const auto watts = number_in<double>(report["power_consumption_watts"]);
  if (watts > 0) health.watts = watts;
}

}  // namespace

BoardHealth read_sensors(const Board& board) {
  BoardHealth health;
  const auto read = [&](Board::Report which, const auto& reader) {
    try {
      reader(Json::parse(board.report(which), "XRT's report"), health);
    } catch (const std::exception&) {
      return;
    }
  };
  read(Board::Report::memory, read_errors);
  read(Board::Report::thermal, read_temperature);
  read(Board::Report::electrical, read_power);
  return health;
}

}  // namespace dtrans::xrt
