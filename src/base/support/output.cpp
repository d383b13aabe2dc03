#include "base/support/output.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/support/fail.h"
#include "base/support/strings.h"

namespace dtrans {
namespace {

namespace fs = std::filesystem;

// Links such as /dev/stdout lead through /proc/self/fd to the file that the shell opened. To
// replace that file, or to open it again, would undo the shell's `>>`.
std::optional<int> descriptor_named_by(fs::path path) {
  constexpr int kMostLinks = 40;
  if (path == "-") return STDOUT_FILENO;
  std::error_code error;
  for (int link = 0; link < kMostLinks && !error; ++link) {
    if (is_same_file(path.parent_path(), "/proc/self/fd"))
      return parse_number<int>(path.filename().native());
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

int open_stream(const fs::path& path) {
  const std::optional<int> open = descriptor_named_by(path);
  const int descriptor = open ? ::fcntl(*open, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("write", path);
  return descriptor;
}

}  // namespace

bool is_stream(const fs::path& output) {
  std::error_code ignored;
  return descriptor_named_by(output) || fs::is_other(output, ignored);
}

bool is_standard_output(const fs::path& output) {
  return descriptor_named_by(output) == STDOUT_FILENO;
}

void require_not_among(const fs::path& output, std::span<const fs::path> inputs) {
  const fs::path file = output == "-" ? "/proc/self/fd/1" : output;
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return;
  for (const fs::path& input : inputs) {
    if (!is_same_file(file, input)) continue;
    fail(ErrorKind::invalid_argument, "the output {} would replace {}, which is an input",
         quote_path(output), quote_path(input));
  }
}

void require_writable(const fs::path& output) {
  if (const std::optional<int> open = descriptor_named_by(output)) {
    const int flags = ::fcntl(*open, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
      fail(ErrorKind::io, "cannot write {}: it is not open for writing", quote_path(output));
  } else if (!is_stream(output)) {
    const Replacement trial(output);
  } else if (::access(output.c_str(), W_OK) != 0) {
    fail_with_errno("write", output);
  }
}

Output::Output(const fs::path& path) {
  if (is_stream(path)) {
    stream_.emplace(path, open_stream(path));
  } else {
    file_.emplace(path);
  }
}

void Output::append(std::string_view bytes) {
  if (file_) file_->append(bytes);
  if (stream_) stream_->append(bytes);
}

void Output::commit() {
  if (file_) file_->commit();
}

fs::path Output::scratch_file() {
  if (file_) return fmt::format("{}.{}.part", file_->target().native(), ::gettid());
  return scratch_.emplace().path() / "output";
}

void Output::commit_from(const fs::path& scratch) {
  constexpr std::uint64_t kChunkBytes = 1 << 20;
  if (file_) {
    rename_file(scratch, file_->target());
    return;
  }
  const File written(scratch);
  for (std::uint64_t at = 0, size = written.size(); at < size; at += kChunkBytes)
    append(written.read_string_at(at, std::min(kChunkBytes, size - at)));
  scratch_.reset();
}

void write_output(const fs::path& path, std::string_view content) {
  create_folder(path.parent_path());
  Output output(path);
  output.append(content);
  output.commit();
}

}  // namespace dtrans
