#include "base/support/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans {

namespace fs = std::filesystem;

std::string quote_path(const fs::path& path) { return quote(path.native()); }

void fail_with_errno(std::string_view verb, const fs::path& path) {
  const int code = errno;
  if (code == EINTR) fail(ErrorKind::cancelled, "cancelled");
  fail(code == ENOENT ? ErrorKind::not_found : ErrorKind::io, "cannot {} {}: {}", verb,
       quote_path(path), std::generic_category().message(code));
}

bool path_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

File::File(fs::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(),
                         O_CLOEXEC | (mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT | O_APPEND),
                         0666)) {
  if (descriptor_ < 0) fail_with_errno(mode == Mode::read ? "read" : "write", path_);
}

File::~File() { ::close(descriptor_); }

std::uint64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_with_errno("read", path_);
  return static_cast<std::uint64_t>(status.st_size);
}

std::string File::identity() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_with_errno("read", path_);
  return fmt::format("{} {} {}.{} {}.{};", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

void File::read_at(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = ::pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("read", path_);
    if (count == 0) fail(ErrorKind::bad_input, "{} shrank while it was read", quote_path(path_));
    offset += static_cast<std::uint64_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

std::string File::read_string_at(std::uint64_t offset, std::size_t length) const {
  std::string bytes(length, '\0');
  read_at(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string File::read_start() const {
  return read_string_at(0, std::min<std::uint64_t>(size(), 64));
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno("write", path_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void File::truncate(std::uint64_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail_with_errno("write", path_);
}

void File::sync() {
  if (::fsync(descriptor_) != 0) fail_with_errno("write", path_);
}

std::string read_to_end(int descriptor, const fs::path& name, std::size_t limit) {
  std::string content;
  std::array<char, 1 << 16> chunk{};
  while (true) {
    const ssize_t count = ::read(descriptor, chunk.data(), chunk.size());
    if (count < 0) fail_with_errno("read", name);
    if (count == 0) return content;
    if (content.size() + static_cast<std::size_t>(count) > limit) {
      fail(ErrorKind::limit, "{} is larger than the limit of {} MiB", quote_path(name),
           limit >> 20);
    }
    content.append(chunk.data(), static_cast<std::size_t>(count));
  }
}

void create_folder(const fs::path& path) {
  if (path.empty()) return;  // The parent of a bare name.
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail(ErrorKind::io, "cannot create {}: {}", quote_path(path), error.message());
}

void rename_file(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_with_errno("write", to);
}

}  // namespace dtrans
