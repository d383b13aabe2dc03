// A rank's flight recorder: its last operations, in a mapped file that outlives the process.
// docs/cluster.md has the format.
#pragma once

#include <memory>

#include "dtrans/diagnosis.h"

namespace dtrans::cluster {

enum class Operation : std::uint32_t { receive, compute, check, send };

/// Allocates the file's blocks, so that a full disk is an error now, and not a card's SIGBUS later.
void reserve_recorder(const std::filesystem::path& file);

class Recorder {
 public:
  explicit Recorder(const std::filesystem::path& file);

  void begin(Operation operation, std::uint64_t pass, std::size_t size);
  void end();
  /// For a receive, which learns these only as it ends.
  void end(std::uint64_t pass, std::size_t size);

  /// Records that the process is alive. Another thread may call this.
  void heartbeat();

  struct Layout;

 private:
  std::shared_ptr<Layout> layout_;
};

struct Recording {
  std::size_t process = 0;
  double last_heartbeat = 0;
  std::vector<Exchange> exchanges;  ///< Oldest first.
};

/// Empty if the rank made no such file.
Recording read_recording(const std::filesystem::path& file);

std::filesystem::path recorder_file(const std::filesystem::path& state, std::size_t launch,
                                    std::size_t rank);

}  // namespace dtrans::cluster
