// The output: a line for each request, in their order, under another name until it is complete.
#pragma once

#include <map>

#include "base/support/output.h"
#include "serving/batch/lines.h"

namespace dtrans::batch {

struct Tally {
  std::size_t completed = 0;
  std::size_t failed = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] std::size_t lines() const { return completed + failed; }
};

/// Counts a file's results, up to the first line that is incomplete.
Tally tally_of(const File& results);

/// Each line has a checksum in a file beside it.
class Results {
 public:
  /// If `resumes` is set, it keeps the lines in `folder` up to the first that is not as it was
  /// written. Each new line also goes to `stream`, unless that is null.
  Results(const std::filesystem::path& folder, bool resumes, Output* stream = nullptr);

  [[nodiscard]] const Tally& written() const { return written_; }
  /// The results that are written, and those that wait for an earlier one.
  [[nodiscard]] std::size_t ended() const { return written_.lines() + waiting_.size(); }
  /// Whether a whole line was dropped for its checksum.
  [[nodiscard]] bool was_damaged() const { return was_damaged_; }

  /// Adds the result of the request with this index. The line has no LF.
  void add(std::uint64_t index, const std::string& line, bool is_error);
  /// Checks all the lines once more.
  void publish(const std::filesystem::path& output);

 private:
  Tally count_intact();

  File file_;
  File checksums_;
  Output* stream_;
  bool was_damaged_ = false;
  Tally written_;
  std::map<std::uint64_t, std::pair<std::string, bool>> waiting_;  // A line, and if it is an error.
};

}  // namespace dtrans::batch
