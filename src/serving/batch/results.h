// The output: a line for each request, in their order, under another name until it is complete.
#pragma once

#include <map>

#include "serving/batch/requests.h"

namespace dtrans::batch {

struct Tally {
  std::size_t completed = 0;
  std::size_t failed = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] std::size_t lines() const { return completed + failed; }
};

/// Counts a file's results, up to the first line that is incomplete.
Tally tally_of(const File& results);

class Results {
 public:
  /// Keeps the file's complete lines if `resumes` is set, and otherwise empties it.
  Results(const std::filesystem::path& unfinished, bool resumes);

  [[nodiscard]] const Tally& written() const { return written_; }
  /// Those written, and those that wait for an earlier one.
  [[nodiscard]] std::size_t ended() const { return written_.lines() + waiting_.size(); }

  void add(const Request& request, const std::string& text);
  void publish(const std::filesystem::path& output);

 private:
  File file_;
  Tally written_;
  std::map<std::uint64_t, std::pair<std::string, bool>> waiting_;  // A line, and if it is an error.
};

}  // namespace dtrans::batch
