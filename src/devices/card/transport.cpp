#include "dtrans/transport.h"

#include <thread>

#include "base/support/clock.h"
#include "base/support/fail.h"
#include "fpga/backend/hardware.h"
#include "fpga/backend/isa.h"

namespace dtrans {

static_assert(Transport::kLineBytes == backend::kLineBytes);

Transport::~Transport() = default;

void Transport::reset() {
  const std::optional<double> deadline = deadline_seconds();
  write_register(isa::kResetRegister, 1);
  for (const Clock::time_point start = Clock::now();; pause()) {
    const bool is_late = deadline && seconds_since(start) > *deadline;
    if (read_register(isa::kResetRegister) == 0) return;
    if (is_late) {
      fail(ErrorKind::device,
           "the core did not reset within {} s, so its memory may not be answering; load the "
           "bitstream again, or with XRT run `xbutil reset`",
           *deadline);
    }
  }
}

// A step may last only a millisecond, which a sleep would overshoot by a tenth.
void Transport::pause() { std::this_thread::yield(); }

double Transport::seconds() { return seconds_since({}); }

}  // namespace dtrans
