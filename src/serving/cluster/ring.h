// All that dtrans needs of MPI. It is in a module, so that a machine without MPI runs the rest.
#pragma once

#include <optional>
#include <string>

namespace dtrans::cluster {

/// Each rank sends to the next, and the last to the first. No call waits. One thread at a time.
class Ring {
 public:
  virtual ~Ring() = default;

  virtual void send(std::string message) = 0;
  [[nodiscard]] virtual bool is_busy() const = 0;

  /// Moves messages along, and returns the next one if it is here. Throws for any error of MPI's
  /// so far.
  virtual std::optional<std::string> poll() = 0;
};

/// Waits for all the ranks. A rank never leaves the ring: a replica ends by being killed.
using JoinRing = Ring* (*)(int ranks);
inline constexpr const char* kJoinRing = "dtrans_join_ring";

/// The library's name and version. It does not start MPI.
using DescribeMpi = const char* (*)();
inline constexpr const char* kDescribeMpi = "dtrans_describe_mpi";

inline constexpr const char* kRingModule = "libdtrans_mpi.so";

}  // namespace dtrans::cluster
