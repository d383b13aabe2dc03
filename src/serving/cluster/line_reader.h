// Reads lines from a stream without blocking.
#pragma once

#include <string>
#include <vector>

namespace dtrans::cluster {

class LineReader {
 public:
  explicit LineReader(int descriptor) : descriptor_(descriptor) {}

  /// The lines that have been completed since the last call.
  std::vector<std::string> read();
  [[nodiscard]] bool has_ended() const { return has_ended_; }

 private:
  int descriptor_;
  std::string partial_;
  bool has_ended_ = false;
};

}  // namespace dtrans::cluster
