#include "base/support/replacement.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/support/fail.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;

// Follows links, since renaming would replace the link rather than its file.
fs::path target_of(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path target = fs::absolute(path, error);
  // `weakly_canonical` does not follow a link whose file is still to be made.
  for (int link = 0; link < kMostLinks && fs::is_symlink(target, error); ++link)
    target = target.parent_path() / fs::read_symlink(target, error);
  target = fs::weakly_canonical(target, error);
  if (error) fail(ErrorKind::io, "cannot write {}: {}", quote_path(path), error.message());
  if (!target.has_filename() || (path_exists(target) && !fs::is_regular_file(target, error)))
    fail(ErrorKind::io, "cannot write {}: it is a folder or a device, not a file",
         quote_path(path));
  return target;
}

}  // namespace

Replacement::Replacement(const fs::path& path)
    : target_(target_of(path)),
      temporary_(fmt::format("{}.{}.tmp", target_.native(), ::gettid())),
      file_(path, open(path)) {}

int Replacement::open(const fs::path& path) {
  constexpr int kFlags = O_CLOEXEC | O_WRONLY;
  const bool can_name_later = path_exists("/proc/self/fd");
  int descriptor =
      can_name_later ? ::open(target_.parent_path().c_str(), kFlags | O_TMPFILE, 0666) : -1;
  if (descriptor < 0) {
    descriptor = ::open(temporary_.c_str(), kFlags | O_CREAT | O_TRUNC, 0666);
    if (descriptor < 0) fail_with_errno("write", path);
    has_name_ = true;
  }
  return descriptor;
}

Replacement::~Replacement() {
  if (has_name_) ::unlink(temporary_.c_str());
}

void Replacement::commit() {
  // A file that its owner kept private stays so.
  if (struct stat earlier{}; ::stat(target_.c_str(), &earlier) == 0)
    ::fchmod(file_.descriptor(), earlier.st_mode & 0777);
  file_.sync();
  if (!has_name_) {
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.descriptor());
    ::unlink(temporary_.c_str());
    if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail_with_errno("write", file_.path());
    has_name_ = true;
  }
  rename_file(temporary_, target_);
  has_name_ = false;
}

void write_atomically(const fs::path& path, std::string_view content) {
  create_folder(path.parent_path());
  Replacement file(path);
  file.append(content);
  file.commit();
}

}  // namespace dtrans
