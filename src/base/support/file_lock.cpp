#include "base/support/file_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>

#include "base/support/strings.h"

namespace dtrans {
namespace {

std::string host_line() {
  utsname system{};
  ::uname(&system);
  return fmt::format("\n{}\n", &system.nodename[0]);
}

// A marker outlives a process that is killed. Only on that process's host can this be told.
bool is_abandoned(const std::filesystem::path& marker) {
  const File file(marker, ::open(marker.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.descriptor() < 0) return false;
  const std::string content = read_to_end(file.descriptor(), marker, 1 << 20);
  std::string_view rest = content;
  const pid_t owner = take_number<pid_t>(rest).value_or(0);
  return owner > 0 && rest.starts_with(host_line()) && ::kill(owner, 0) != 0 && errno == ESRCH;
}

}  // namespace

FileLock::~FileLock() {
  if (holds_marker_) ::unlink(marker_.c_str());
}

bool FileLock::try_lock() {
  if (::flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  if (errno != ENOSYS && errno != ENOLCK && errno != EOPNOTSUPP)
    fail_with_errno("lock", file_.path());
  return try_soft_lock();
}

bool FileLock::try_soft_lock() {
  marker_ = file_.path().native() + ".soft";
  if (is_abandoned(marker_)) ::unlink(marker_.c_str());
  const int descriptor = ::open(marker_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0 && errno == EEXIST) return false;
  if (descriptor < 0) fail_with_errno("lock", marker_);
  holds_marker_ = true;
  File(marker_, descriptor).append(fmt::format("{}{}", ::getpid(), host_line()));
  return true;
}

std::string FileLock::advice() const {
  return marker_.empty() ? "" : fmt::format(" (if none runs, delete {})", quote_path(marker_));
}

}  // namespace dtrans
