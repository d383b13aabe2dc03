#include "cli/messages.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "base/support/fail.h"
#include "base/support/file.h"
#include "base/support/text_file.h"
#include "cli/inputs.h"
#include "cli/terminal.h"

namespace dtrans::cli {
namespace {

constexpr const char* kName = "standard input";

}  // namespace

std::optional<std::string> Messages::next() {
  std::optional<std::string> message = next_line();
  while (message && message->ends_with('\\')) {
    const std::optional<std::string> more = next_line();
    if (!more) break;
    message->back() = '\n';
    *message += *more;
  }
  return message;
}

std::optional<std::string> Messages::next_line() {
  if (editor_) return editor_();
  if (is_typed_) write_figures(kTypingPrompt);
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos && !has_ended_) {
    const std::size_t searched = is_at_start_ ? 0 : unread_.size();
    read_more();
    end = unread_.find('\n', searched);
  }
  if (unread_.empty()) return std::nullopt;
  std::string line = unread_.substr(0, end);
  unread_.erase(0, line.size() + 1);
  if (line.ends_with('\r')) line.pop_back();
  line = decode_text(std::move(line), kName, Nuls::keep);
  warn_of_nuls(line, kName);
  return line;
}

void Messages::read_more() {
  std::array<char, 1 << 16> chunk{};
  const ssize_t count = ::read(STDIN_FILENO, chunk.data(), chunk.size());
  if (count < 0) fail_with_errno("read", kName);
  has_ended_ = count == 0;
  unread_.append(chunk.data(), static_cast<std::size_t>(count));
  if (unread_.size() > kLargestTextFile)
    fail(ErrorKind::io, "a line is longer than the limit of {} MiB", kLargestTextFile >> 20);

  // Nobody types UTF-16, so it can be read to its end.
  const bool is_utf16 = unread_.starts_with('\xFF') || unread_.starts_with('\xFE');
  if (std::exchange(is_at_start_, false) && is_utf16) {
    unread_ = decode_text(unread_ + read_to_end(STDIN_FILENO, kName, kLargestTextFile), kName);
    has_ended_ = true;
  }
}

}  // namespace dtrans::cli
