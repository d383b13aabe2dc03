#include "serving/cluster/line_reader.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace dtrans::cluster {

std::vector<std::string> LineReader::read() {
  constexpr std::size_t kMostChunks = 64;
  std::array<char, 16384> chunk{};
  pollfd ready{descriptor_, POLLIN, 0};
  for (std::size_t count = 0; count < kMostChunks && !has_ended_ && ::poll(&ready, 1, 0) > 0;
       ++count) {
    const ssize_t length = ::read(descriptor_, chunk.data(), chunk.size());
    has_ended_ = length == 0 || (length < 0 && errno != EINTR && errno != EAGAIN);
    if (length > 0) partial_.append(chunk.data(), length);
  }
  std::vector<std::string> lines;
  std::size_t start = 0;
  for (std::size_t end = 0; (end = partial_.find('\n', start)) != std::string::npos;
       start = end + 1)
    lines.push_back(partial_.substr(start, end - start));
  partial_.erase(0, start);
  return lines;
}

}  // namespace dtrans::cluster
