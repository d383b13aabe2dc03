#include "cluster/work_clock.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>

namespace dtrans::cluster {
namespace {

constexpr const char* kSchedulerFile = "/proc/thread-self/schedstat";

}  // namespace

WorkClock::WorkClock() : scheduler_(kSchedulerFile, ::open(kSchedulerFile, O_RDONLY | O_CLOEXEC)) {}

// The file's second number is those waits, where the kernel has it.
double WorkClock::now() const {
  std::array<char, 80> text{};
  std::uint64_t nanoseconds = 0;
  if (::pread(scheduler_.descriptor(), text.data(), text.size() - 1, 0) > 0)
    std::from_chars(text.data() + std::string_view(text.data()).find(' ') + 1, &text.back(),
                    nanoseconds);
  return seconds_since(start_) - static_cast<double>(nanoseconds) / 1e9;
}

}  // namespace dtrans::cluster
