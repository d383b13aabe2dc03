#include "serving/cluster/work_clock.h"
#include "base/support/strings.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace dtrans::cluster {
namespace {

constexpr const char* kSchedulerFile = "/proc/thread-self/schedstat";

}  // namespace

WorkClock::WorkClock() : scheduler_(kSchedulerFile, ::open(kSchedulerFile, O_RDONLY | O_CLOEXEC)) {}

// The file's second number is those waits, where the kernel has it.
double WorkClock::now() const {
  std::array<char, 80> text{};
  const ssize_t length = ::pread(scheduler_.descriptor(), text.data(), text.size(), 0);
  const std::string_view line(text.data(), std::max<ssize_t>(length, 0));
  const auto nanoseconds = leading_number<std::uint64_t>(line.substr(line.find(' ') + 1));
  return seconds_since(start_) - static_cast<double>(nanoseconds.value_or(0)) / 1e9;
}

}  // namespace dtrans::cluster
