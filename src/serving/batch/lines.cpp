#include "serving/batch/lines.h"

#include <algorithm>

#include "base/support/text_file.h"

namespace dtrans::batch {

Lines::Lines(const File& file) : file_(file), size_(file.size()) {
  const std::string start = file.read_start();
  if (!start.starts_with("\xFF\xFE") && !start.starts_with("\xFE\xFF")) return;
  chunk_ = read_text_file(file.path());
  read_ = size_;
}

std::optional<Line> Lines::next() {
  constexpr std::uint64_t kChunkBytes = 1 << 16;
  Line line{{}, ++lines_};
  while (!line.has_newline) {
    if (used_ == chunk_.size()) {
      if (read_ == size_) return line.text.empty() ? std::nullopt : std::optional(std::move(line));
      chunk_ = file_.read_string_at(read_, std::min(kChunkBytes, size_ - read_));
      read_ += chunk_.size();
      used_ = 0;
    }
    const std::size_t end = std::min(chunk_.find('\n', used_), chunk_.size());
    if (line.text.size() <= kLongestLine) line.text.append(chunk_, used_, end - used_);
    line.has_newline = end < chunk_.size();
    used_ = line.has_newline ? end + 1 : end;
  }
  return line;
}

}  // namespace dtrans::batch
