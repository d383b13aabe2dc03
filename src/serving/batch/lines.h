// A file's lines, one at a time, so that memory does not grow with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/support/file.h"

namespace dtrans::batch {

inline constexpr std::size_t kLongestLine = std::size_t{16} << 20;

struct Line {
  std::string text;  ///< Without its LF. Cut soon after kLongestLine.
  std::size_t number = 0;
  bool has_newline = false;
};

class Lines {
 public:
  /// `file` must outlive this. UTF-16 with a byte order mark is read whole, and converted.
  explicit Lines(const File& file);

  std::optional<Line> next();

  /// Starts again. From now on, `next` throws rather than give what differs from the first time.
  void rewind();

 private:
  void read_chunk();

  const File& file_;
  std::uint64_t size_;
  std::uint64_t read_ = 0;
  std::string chunk_;
  std::size_t used_ = 0;  // The bytes of the chunk that have been returned.
  std::size_t lines_ = 0;
  std::vector<std::uint64_t> digests_;  // One for each chunk.
};

}  // namespace dtrans::batch
