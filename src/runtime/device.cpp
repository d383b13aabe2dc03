#include "runtime/device.h"

#include "support/fail.h"

namespace dtrans::runtime {

void require_slots(std::span<const Row> rows, std::size_t slots) {
  for (const Row& row : rows) {
    if (row.slot >= slots)
      fail(ErrorKind::limit, "the device has {} sequence slots, so no slot {}", slots, row.slot);
  }
}

}  // namespace dtrans::runtime
