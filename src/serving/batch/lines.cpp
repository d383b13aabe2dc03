#include "serving/batch/lines.h"

#include <algorithm>

#include "base/support/digest.h"
#include "base/support/fail.h"
#include "base/support/text_file.h"

namespace dtrans::batch {
namespace {

constexpr std::uint64_t kChunkBytes = 1 << 16;

}  // namespace

Lines::Lines(const File& file) : file_(file), size_(file.size()) {
  const std::string start = file.read_start();
  if (!start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF")) return;
  chunk_ = read_text_file(file.path());
  read_ = size_;
}

void Lines::rewind() {
  used_ = lines_ = 0;
  if (digests_.empty()) return;  // It is all in memory.
  chunk_.clear();
  read_ = 0;
}

void Lines::read_chunk() {
  const std::uint64_t length = std::min(kChunkBytes, size_ - read_);
  const std::size_t index = read_ / kChunkBytes;
  chunk_ = read_ + length <= file_.size() ? file_.read_string_at(read_, length) : "";
  const std::uint64_t digest = digest_of(chunk_);
  if (index == digests_.size()) digests_.push_back(digest);
  if (chunk_.empty() || digests_[index] != digest)
    fail(ErrorKind::bad_input, "{} was changed while it was read", quote_path(file_.path()));
  read_ += length;
  used_ = 0;
}

std::optional<Line> Lines::next() {
  Line line{{}, ++lines_};
  while (!line.has_newline) {
    if (used_ == chunk_.size()) {
      if (read_ == size_) return line.text.empty() ? std::nullopt : std::optional(std::move(line));
      read_chunk();
    }
    const std::size_t end = std::min(chunk_.find('\n', used_), chunk_.size());
    if (line.text.size() <= kLongestLine) line.text.append(chunk_, used_, end - used_);
    line.has_newline = end < chunk_.size();
    used_ = line.has_newline ? end + 1 : end;
  }
  return line;
}

}  // namespace dtrans::batch
