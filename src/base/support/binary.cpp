#include "base/support/binary.h"

#include <algorithm>

#include "base/support/fail.h"

namespace dtrans {

std::string_view BinaryReader::bytes(std::uint64_t count) {
  constexpr std::uint64_t kReadAhead = 1 << 16;
  constexpr std::uint64_t kLongest = 64 << 20;
  if (count > buffer_.size() - used_) {
    const std::uint64_t left = size_ - std::min(offset_, size_);
    if (count > left) {
      fail(ErrorKind::bad_input, "{} is truncated: it needs {} bytes at byte {}, but ends at {}",
           quote_path(path()), count, offset_, size_);
    }
    if (count > kLongest) {
      fail(ErrorKind::limit, "{} has a field of {} bytes, past the limit of {} MiB",
           quote_path(path()), count, kLongest >> 20);
    }
    buffer_ = file_.read_string_at(offset_, std::min(std::max(count, kReadAhead), left));
    used_ = 0;
  }
  offset_ += count;
  used_ += count;
  return std::string_view(buffer_).substr(used_ - count, count);
}

}  // namespace dtrans
