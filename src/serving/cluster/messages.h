// What the supervisor and the ranks tell each other. A replica is pipeline parallel: its ranks each
// run some of the layers, and form a ring. The last rank has the output head and is the leader;
// only it uses standard input and output.
#pragma once

#include "dtrans/diagnosis.h"
#include "engine/device.h"
#include "engine/job.h"
#include "serving/cluster/faults.h"
#include "serving/cluster/packet.h"

namespace dtrans::cluster {

/// Seconds between keepalives, both from the supervisor and round the ring.
inline constexpr double kKeepaliveInterval = 0.1;

/// Passed to a rank on its command line.
struct RankConfig {
  std::string model;  ///< A `.dtrans` file.
  std::uint64_t model_checksum = 0;
  std::size_t context = 0;
  SessionOptions session;  ///< For this rank alone.
  std::size_t rank = 0;
  std::size_t ranks = 1;
  std::size_t local_ranks = 1;  ///< Ranks on its host, among which it shares the cores.
  std::size_t batch_size = 1;
  double replay_share = 0;
  /// The share of a rank's time that goes to its weights' checksums. The larger it is, the sooner a
  /// token is verified.
  double check_share = 0.02;
  bool reuses_prefixes = false;  ///< A request may start from what an earlier one left in its slot.
  std::string recorder;
  std::string cache;  ///< Empty unless the supervisor keeps the KV cache, and chooses its slots.
  bool is_remote = false;

  // Copies of fields of `session.accelerator`, in types that can be serialised.
  std::vector<Mechanism> without;
  std::string hardware;
  std::string xclbin;
  std::vector<std::vector<std::string>> settings;  ///< Each is a key and its value.

  [[nodiscard]] bool leads() const { return rank + 1 == ranks; }
  /// A slot that the supervisor assigns is held until its request is verified, so more are needed.
  [[nodiscard]] std::size_t slots() const { return (cache.empty() ? 1 : 4) * ranks * batch_size; }
  [[nodiscard]] double deadline() const { return session.accelerator.deadline_seconds; }

  static auto fields_of(auto& it) {
    auto& session = it.session;
    return std::tie(it.model, it.model_checksum, it.context, it.rank, it.ranks, it.local_ranks,
                    it.batch_size, it.replay_share, it.check_share, it.reuses_prefixes, it.recorder,
                    it.cache, it.is_remote, it.without, it.hardware, it.xclbin, session.kernels,
                    session.threads, session.device, session.device_index, session.speculate,
                    session.draft_tokens, session.accelerator.random_stalls,
                    session.accelerator.deadline_seconds, session.accelerator.address, it.settings,
                    session.accelerator.tensor_cards);
  }
};

/// From the supervisor to the leader. An empty one is a keepalive.
struct Dispatch {
  std::vector<engine::Job> jobs;
  std::optional<Fault> fault = {};
  std::vector<std::uint64_t> cancelled = {};

  static auto fields_of(auto& it) { return std::tie(it.jobs, it.fault, it.cancelled); }
};

/// The rows of one forward pass, sent from each pipeline stage to the next.
struct Microbatch {
  std::uint64_t pass = 0;     ///< Passes are numbered from 1.
  std::uint64_t checked = 0;  ///< The last pass that every rank so far has verified.
  std::optional<Fault> fault;
  std::vector<engine::Row> rows;  ///< If empty, the ranks only catch up on their checks.
  std::vector<float> residuals;   ///< [rows, width], from the stage before.
  std::uint64_t cycles = 0;       ///< Counted by the cards so far since their last report.

  static auto fields_of(auto& it) {
    return std::tie(it.pass, it.checked, it.fault, it.rows, it.residuals, it.cycles);
  }
};

/// From the leader to the supervisor, after each pass.
struct PassReport {
  std::uint64_t pass = 0;
  std::uint64_t checked = 0;
  double useful_seconds = 0;
  std::vector<engine::Drawn> drawn;
  std::vector<engine::Job> ended;
  std::vector<engine::Scored> scored = {};
  std::uint64_t cycles = 0;

  static auto fields_of(auto& it) {
    return std::tie(it.pass, it.checked, it.useful_seconds, it.drawn, it.ended, it.scored,
                    it.cycles);
  }
};

/// How long a card took over a pass, not counting waits.
struct PassTiming {
  std::uint64_t workload = 0;  ///< A key that is equal for passes that should take about as long.
  double seconds = 0;
};

/// From every rank on standard error, ten times a second.
struct Heartbeat {
  std::size_t rank = 0;
  int process = 0;
  bool is_running = false;
  double seconds = 0;  ///< Since the ring was joined.
  std::uint64_t pulses = 0;
  std::uint64_t corrected_errors = 0;
  double celsius = 0;
  std::vector<PassTiming> timings;
  bool has_injected_fault = false;  ///< The rank has just injected a fault.

  // Set only in the last heartbeat of a rank that has failed.
  std::optional<Failure> failure;
  bool receive_timed_out = false;  ///< If so, the rank before it may be the one at fault.
  std::string message;

  static auto fields_of(auto& it) {
    return std::tie(it.rank, it.process, it.is_running, it.seconds, it.pulses, it.corrected_errors,
                    it.celsius, it.timings, it.has_injected_fault, it.failure, it.receive_timed_out,
                    it.message);
  }
};

}  // namespace dtrans::cluster
