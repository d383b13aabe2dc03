#include "dtrans/estimate.h"

#include <algorithm>

#include "fpga/backend/released_names.h"

namespace dtrans {

void Events::add(const Events& more, double times) {
  for (const auto count :
       {&Events::read_bytes, &Events::written_bytes, &Events::multiply_adds,
        &Events::idle_multiply_adds, &Events::buffer_bytes, &Events::epilogue_cycles})
    this->*count += more.*count * times;
}

std::string_view name_of(Bound bound) {
  return bound == Bound::memory ? "memory" : bound == Bound::array ? "array" : "epilogue";
}

// A memory port that is neither asked nor waited for has the array's cause, so its causes show the
// cycles in which everything waits for the epilogue.
double Phase::share_held_by(Bound unit) const {
  if (cycles.total == 0) return 0;
  const auto total = static_cast<double>(cycles.total);
  const auto share = [&](const Cycles::ByCause& causes, std::initializer_list<const char*> names) {
    std::uint64_t sum = 0;
    for (const char* const name : names) sum += causes.at(backend::with_released_names(name));
    return static_cast<double>(sum) / total;
  };
  if (unit == Bound::array) return share(cycles.array, {"matmul", "attend"});
  if (unit == Bound::memory)
    return std::max(memory_share, share(cycles.memory, {"stream", "memory", "append"}));
  return std::max(events.epilogue_cycles / total,
                  share(cycles.memory, {"epilogue", "norm", "activation"}));
}

Bound Phase::bound() const {
  return std::ranges::max({Bound::memory, Bound::array, Bound::epilogue}, {},
                          [&](Bound unit) { return share_held_by(unit); });
}

double Estimate::first_token_ms() const {
  return static_cast<double>(prefill.cycles.total - prefill.cycles.overlapped) / clock_mhz / 1e3;
}

double Estimate::latency_ms() const {
  return static_cast<double>(prefill.cycles.total - prefill.cycles.overlapped +
                             decode.cycles.total) /
         clock_mhz / 1e3;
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

Resources Estimate::resources() const { return total_of(units); }

AcceleratorReport Estimate::report() const {
  return {hardware,
          source,
          clock_mhz,
          prefill.cycles,
          decode.cycles,
          {},
          {},
          options.together * (options.new_tokens - 1),
          end_to_end_energy_mj()};
}

}  // namespace dtrans
