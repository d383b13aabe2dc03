#include "base/support/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <system_error>

#include "base/support/clock.h"
#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans {

namespace fs = std::filesystem;

constexpr std::int64_t kSecond = 1'000'000'000;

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

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

// Linux moves a file's times every few milliseconds. Some file systems keep only whole seconds, or
// every second one.
bool Stamp::is_settled() const {
  const double grain = changed % kSecond == 0 ? 2 : 0.02;
  return std::abs(calendar_seconds() - static_cast<double>(changed) / kSecond) > grain;
}

File::File(fs::path path, Mode mode)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(),
                         O_CLOEXEC | (mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT | O_APPEND),
                         0666)) {
  if (descriptor_ < 0) fail_with_errno(mode == Mode::read ? "read" : "write", path_);
  opened_ = stamp();
}

File::File(fs::path path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {
  if (descriptor_ >= 0) opened_ = stamp();
}

File::~File() { ::close(descriptor_); }

std::uint64_t File::size() const { return stamp().size; }

Stamp File::stamp() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_with_errno("read", path_);
  // Unsigned, since a time in the far future would overflow.
  const auto nanoseconds = [](const timespec& it) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(it.tv_sec) * kSecond + it.tv_nsec);
  };
  return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
          nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

void File::require_unchanged() const {
  if (const Stamp now = stamp(); now.size != opened_.size || now.modified != opened_.modified)
    fail(ErrorKind::bad_input, "{} was changed while it was read", quote_path(path_));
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

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error))
    files.push_back(it->path());
  std::ranges::sort(files);
  return files;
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
