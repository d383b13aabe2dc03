// What the supervisor and the ranks tell each other. A replica's ranks form a ring, and the last,
// which has the head, leads it: only that one has standard input and output.
#pragma once

#include "dtrans/diagnosis.h"
#include "engine/batcher.h"
#include "serving/cluster/faults.h"
#include "serving/cluster/packet.h"

namespace dtrans::cluster {

/// Seconds from one sign of life to the next, from the supervisor or round the ring.
inline constexpr double kBetweenSigns = 0.1;

/// A rank's argument.
struct Plan {
  std::string model;  ///< A `.dtrans` file.
  std::size_t context = 0;
  SessionOptions session;  ///< For this rank alone.
  std::size_t rank = 0;
  std::size_t ranks = 1;
  std::size_t neighbours = 1;  ///< Ranks on its host, among which it shares the cores.
  std::size_t together = 1;
  double replay_share = 0;
  std::string recorder;
  std::string cache;  ///< Empty unless the supervisor keeps the KV cache, and chooses its slots.
  bool is_remote = false;

  // These three travel in place of the session's.
  std::vector<Mechanism> without;
  std::string hardware;
  std::string xclbin;

  [[nodiscard]] bool leads() const { return rank + 1 == ranks; }
  /// A slot that the supervisor chose is held until its request is cleared, so there are more.
  [[nodiscard]] std::size_t slots() const { return (cache.empty() ? 1 : 4) * ranks * together; }
  [[nodiscard]] double deadline() const { return session.accelerator.deadline_seconds; }

  static auto fields_of(auto& it) {
    auto& session = it.session;
    return std::tie(it.model, it.context, it.rank, it.ranks, it.neighbours, it.together,
                    it.replay_share, it.recorder, it.cache, it.is_remote, it.without, it.hardware,
                    it.xclbin, session.kernels, session.threads, session.device,
                    session.device_index, session.accelerator.random_stalls,
                    session.accelerator.deadline_seconds);
  }
};

/// To the leader. An empty one shows that the supervisor is there.
struct Order {
  std::vector<engine::Job> jobs;
  std::optional<Fault> fault;

  static auto fields_of(auto& it) { return std::tie(it.jobs, it.fault); }
};

/// Round the ring.
struct Parcel {
  std::uint64_t pass = 0;     ///< They count from 1.
  std::uint64_t checked = 0;  ///< The last that every rank so far has cleared.
  std::optional<Fault> fault;
  std::vector<engine::Row> rows;  ///< With none, it asks for the checks to catch up.
  std::vector<float> residuals;

  static auto fields_of(auto& it) {
    return std::tie(it.pass, it.checked, it.fault, it.rows, it.residuals);
  }
};

/// From the leader, after each pass.
struct Report {
  std::uint64_t pass = 0;
  std::uint64_t checked = 0;
  double useful_seconds = 0;
  std::vector<engine::Drawn> drawn;
  std::vector<engine::Job> ended;

  static auto fields_of(auto& it) {
    return std::tie(it.pass, it.checked, it.useful_seconds, it.drawn, it.ended);
  }
};

/// How long a card took over a pass, without any wait.
struct Pace {
  std::uint64_t work = 0;  ///< The same for passes that should take about as long.
  double seconds = 0;
};

/// From every rank on standard error, ten times a second.
struct Beat {
  std::size_t rank = 0;
  int process = 0;
  bool is_running = false;
  double seconds = 0;  ///< Since the ring was joined.
  std::uint64_t pulses = 0;
  std::uint64_t corrected_errors = 0;
  double celsius = 0;
  std::vector<Pace> paces;
  bool is_struck = false;  ///< By an injected fault, just now.

  // A rank's last word.
  std::optional<Failure> failure;
  bool hears_nothing = false;  ///< From the rank before it, which may be the one to blame.
  std::string message;

  static auto fields_of(auto& it) {
    return std::tie(it.rank, it.process, it.is_running, it.seconds, it.pulses, it.corrected_errors,
                    it.celsius, it.paces, it.is_struck, it.failure, it.hears_nothing, it.message);
  }
};

}  // namespace dtrans::cluster
