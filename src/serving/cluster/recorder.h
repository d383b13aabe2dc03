// A rank's last exchanges, in a mapped file that outlives it. docs/cluster.md has the format.
#pragma once

#include <memory>

#include "dtrans/diagnosis.h"

namespace dtrans::cluster {

enum class Operation : std::uint32_t { receive, compute, check, send };

/// Sets its blocks aside, so that a full disk is an error now, and not a card's SIGBUS later.
void reserve_recorder(const std::filesystem::path& file);

class Recorder {
 public:
  explicit Recorder(const std::filesystem::path& file);

  void begin(Operation operation, std::uint64_t pass, std::size_t size);
  void end();
  /// For a receive, which learns these only as it ends.
  void end(std::uint64_t pass, std::size_t size);

  /// Shows that the process lives. Another thread may call this.
  void beat();

  struct Layout;

 private:
  std::shared_ptr<Layout> layout_;
};

struct Recording {
  std::size_t process = 0;
  double last_beat = 0;
  std::vector<Exchange> exchanges;  ///< Oldest first.
};

/// Empty if the rank made no such file.
Recording read_recording(const std::filesystem::path& file);

std::filesystem::path recorder_file(const std::filesystem::path& state, std::size_t launch,
                                    std::size_t rank);

}  // namespace dtrans::cluster
