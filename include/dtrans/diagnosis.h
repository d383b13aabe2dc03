// What went wrong in a batch, from the records that it left.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dtrans/export.h"

namespace dtrans {

enum class Failure : std::uint8_t {
  crash,        ///< A rank's process ended.
  hang,         ///< It made no progress by the deadline.
  link,         ///< It was cut off, or was sent a damaged message.
  device,       ///< Its device could not be opened, or reported a fault such as a bus error.
  corrected,    ///< ECC mended its memory. The work goes on.
  uncorrected,  ///< ECC found an error that it could not mend.
  corruption,   ///< Its weights changed, or the CPU's replay differs.
  slow,
  hot,
  launcher,    ///< No card's fault: mpirun ended or stopped.
  supervisor,  ///< No card's fault: `dtrans batch` itself ended or stopped.
};
DTRANS_API std::string_view name_of(Failure failure);

/// An entry of a flight recorder.
struct Exchange {
  std::string operation;  ///< "receive", "compute", "check" or "send".
  std::uint64_t pass = 0;
  std::uint64_t size = 0;  ///< Bytes of a message, or rows of a pass.
  double time = 0;         ///< Like all times here, in seconds since 1970 by its host's clock.
  std::optional<double> seconds;  ///< Null if it never ended.
};

struct RankRecord {
  std::size_t card = 0;
  std::string host;
  std::size_t process = 0;  ///< Its id; 0 if it left no recorder.
  std::optional<Exchange> last;
};

/// One start of a replica.
struct Launch {
  double time = 0;
  std::size_t replica = 0;
  std::vector<RankRecord> ranks;
};

struct Incident {
  double time = 0;
  Failure kind = Failure::crash;
  std::optional<std::size_t> card;
  std::optional<std::size_t> launch;  ///< An index of `Diagnosis::launches`.
  std::string message;
  std::string action;  ///< What the supervisor did about it.
  /// From its replica's last pass to its next token. Null if that never stopped, or never came.
  std::optional<double> lost_seconds;
};

struct Injection {
  double time = 0;
  std::string kind;
  std::size_t card = 0;
};

struct Diagnosis {
  std::vector<Launch> launches;
  std::vector<Incident> incidents;
  std::vector<Injection> injections;
  bool is_finished = false;
};

/// `output` is the batch's, which may still be running.
DTRANS_API Diagnosis diagnose(const std::filesystem::path& output);

/// The incidents, and the recorders of the last 32 launches, for Perfetto.
DTRANS_API void write_flight_trace(const std::filesystem::path& output,
                                   const std::filesystem::path& file);

}  // namespace dtrans
