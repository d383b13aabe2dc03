#include "dtrans/accelerator.h"

namespace dtrans {

Cycles& Cycles::operator+=(const Cycles& more) {
  total += more.total;
  for (const auto& [cause, cycles] : more.array) array[cause] += cycles;
  for (const auto& [cause, cycles] : more.memory) memory[cause] += cycles;
  return *this;
}

Cycles& Cycles::operator-=(const Cycles& fewer) {
  total -= fewer.total;
  for (const auto& [cause, cycles] : fewer.array) array[cause] -= cycles;
  for (const auto& [cause, cycles] : fewer.memory) memory[cause] -= cycles;
  return *this;
}

Cycles::ByCause AcceleratorReport::stalls() const {
  Cycles::ByCause stalls = prefill.array;
  stalls["linear"] = stalls["attend"] = 0;
  for (const auto& [cause, cycles] : decode.memory) stalls[cause] += cycles;
  stalls.erase("stream");
  return stalls;
}

}  // namespace dtrans
