#include "dtrans/estimate.h"

namespace dtrans {

void Events::add(const Events& more, double times) {
  for (const auto count : {&Events::read_bytes, &Events::written_bytes, &Events::multiply_adds,
                           &Events::idle_multiply_adds, &Events::buffer_bytes})
    this->*count += more.*count * times;
}

double Estimate::first_token_ms() const {
  return static_cast<double>(prefill.cycles.total) / clock_mhz / 1e3;
}

double Estimate::latency_ms() const {
  return static_cast<double>(prefill.cycles.total + decode.cycles.total) / clock_mhz / 1e3;
}

double Estimate::decode_tokens_per_second() const {
  if (decode.cycles.total == 0) return 0;
  return static_cast<double>(options.together * (options.new_tokens - 1)) * clock_mhz * 1e6 /
         static_cast<double>(decode.cycles.total);
}

double Estimate::throughput() const {
  return static_cast<double>(options.together * options.new_tokens) * clock_mhz * 1e6 /
         static_cast<double>(busiest_card_cycles);
}

double Estimate::memory_bytes() const {
  return prefill.events.memory_bytes() + decode.events.memory_bytes();
}

std::optional<Range> Estimate::energy_mj() const {
  if (!prefill.energy_mj || !decode.energy_mj) return std::nullopt;
  return Range{prefill.energy_mj->low + decode.energy_mj->low,
               prefill.energy_mj->high + decode.energy_mj->high};
}

std::optional<Range> Estimate::end_to_end_energy_mj() const {
  const std::optional<Range> working = energy_mj();
  if (!working) return std::nullopt;
  return Range{working->low + prefill.waiting_mj.low + decode.waiting_mj.low,
               working->high + prefill.waiting_mj.high + decode.waiting_mj.high};
}

Resources Estimate::resources() const {
  Resources all;
  for (const UnitResources& unit : units) all += unit.each * unit.copies;
  return all;
}

AcceleratorReport Estimate::report() const {
  return {hardware,      "model", clock_mhz, prefill.cycles,
          decode.cycles, {},      {},        options.together * (options.new_tokens - 1)};
}

}  // namespace dtrans
