// How fast, how big and how many joules, from a model's shape alone. All of it is modelled.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dtrans/accelerator.h"
#include "dtrans/export.h"
#include "dtrans/sampling.h"
#include "dtrans/synthesis.h"

namespace dtrans {

struct EstimateOptions {
  std::size_t prompt_tokens = 1;
  std::size_t new_tokens = 1;
  /// The batch size: requests of these lengths that share the passes of generation. At most a tile
  /// of tokens.
  std::size_t together = 1;
  /// Cards that share the model: its layers, unless `accelerator.tensor_cards` is set.
  std::size_t cards = 1;
  /// Its dtype, threads and context. The context defaults to the model's own, as in a run.
  LoadOptions load = {};
  /// Its hardware, and the mechanisms that are off.
  AcceleratorOptions accelerator = {};
  /// Times every layer of every pass, which is slow where a few could stand for the rest.
  bool is_exhaustive = false;
  /// Without `is_exhaustive`, at least this many passes of each phase are timed.
  std::size_t fewest_passes = 8;
  /// These two decide how many logits leave the card. They are as in `GenerateOptions`.
  Sampling sampling = {};
  bool computes_digest = false;
  /// If set, every pass of generation has a draft, of whose tokens this share is kept. Making the
  /// draft is not counted.
  std::optional<double> acceptance = {};
  /// 0 means as many as fill the array's token rows, and at least 1.
  std::size_t draft_tokens = 0;
};

/// Counted from the instructions.
struct Events {
  double read_bytes = 0;
  double written_bytes = 0;
  double multiply_adds = 0;       ///< Those that a result depends on.
  double idle_multiply_adds = 0;  ///< Those spent on padding.
  double buffer_bytes = 0;        ///< Written to, or read from, memories on the chip.
  double epilogue_cycles = 0;     ///< Cycles in which the epilogue takes a word.

  [[nodiscard]] double memory_bytes() const { return read_bytes + written_bytes; }
  DTRANS_API void add(const Events& more, double times = 1);
};

/// What a phase would have to have more of, to be faster.
enum class Bound { memory, array, epilogue };
DTRANS_API std::string_view name_of(Bound bound);

struct Phase {
  Cycles cycles;  ///< The sum over the pipeline's stages. A ring's are those of its first card.
  Events events;
  std::optional<Range> energy_mj;  ///< If the hardware file has an `[energy]` table.
  double memory_share = 0;         ///< The share used of `Estimate::bytes_per_cycle`.
  double array_share = 0;          ///< The share used of `Estimate::multiply_adds_per_cycle`.
  /// With `energy_mj`: what the card draws besides, while it waits for the host.
  Range waiting_mj = {};
  double memory_peak_share = 0;  ///< The share used of the memory's own peak bandwidth.

  /// On a roofline, which knows only memory and the array. `bound` also knows the epilogue.
  [[nodiscard]] bool is_bound_by_memory() const { return memory_share >= array_share; }
  /// The share of the cycles in which a unit works, or in which all the others wait for it.
  [[nodiscard]] DTRANS_API double share_held_by(Bound unit) const;
  /// The unit that holds the largest share.
  [[nodiscard]] DTRANS_API Bound bound() const;
};

struct Estimate {
  std::string model;
  EstimateOptions options;
  DType dtype = DType::int8;
  std::string hardware;
  double clock_mhz = 0;
  double bytes_per_cycle = 0;  ///< The lesser of what the ports and the memory can move.
  double multiply_adds_per_cycle = 0;
  std::size_t card_weight_bytes = 0;  ///< The weights of the card that holds most.

  Phase prefill;  ///< Until the first new token's logits.
  Phase decode;
  bool is_sampled = false;  ///< Whether some layers or passes stood for others.
  /// The cycles of the card that takes longest, which sets the pace while requests keep them all
  /// busy.
  std::uint64_t busiest_card_cycles = 0;

  /// The area of one card, if the hardware file has an `[fpga]` table.
  std::vector<UnitResources> units;
  Resources available;
  Resources reserved = {};  ///< What the platform's shell and the interconnect take.

  std::string source = "model";  ///< Where the cycles come from, as in `AcceleratorReport`.

  // These count the core alone. `report().end_to_end()` has the times with the host.
  [[nodiscard]] DTRANS_API double first_token_ms() const;
  [[nodiscard]] DTRANS_API double latency_ms() const;
  /// The rate of generation, for all the requests together. 0 if there is only the first token.
  [[nodiscard]] DTRANS_API double decode_tokens_per_second() const;
  /// New tokens a second, counting their prompts' time, while enough requests keep every card busy.
  [[nodiscard]] DTRANS_API double throughput() const;
  [[nodiscard]] DTRANS_API double memory_bytes() const;
  [[nodiscard]] DTRANS_API std::optional<Range> energy_mj() const;
  [[nodiscard]] DTRANS_API Resources resources() const;

  /// With the time for which the card waits for the host. The host's own energy is not in it.
  [[nodiscard]] DTRANS_API std::optional<Range> end_to_end_energy_mj() const;
  [[nodiscard]] DTRANS_API AcceleratorReport report() const;
};

/// For a hub name it fetches only `config.json`. Throws, with the numbers, if the lengths do not
/// fit the context or the model does not fit the hardware.
DTRANS_API Estimate estimate(const std::string& model, const EstimateOptions& options);
DTRANS_API Estimate estimate(const Model& model, const EstimateOptions& options);

/// With the cycles and the host's work that a card counted for the request that `options`
/// describes. The traffic, the energy and the area are still modelled.
DTRANS_API Estimate estimate(const Model& model, const EstimateOptions& options,
                             const AcceleratorReport& counted);

/// The first eight passes of each phase, on one card. `fusion` must be on.
DTRANS_API Trace estimate_trace(const std::string& model, const EstimateOptions& options);

/// One HTML page that needs no other file.
DTRANS_API void write_report(const std::string& model, const EstimateOptions& options,
                             const std::filesystem::path& file);

/// The same page, from a card's own cycles and, if it has one, its trace.
DTRANS_API void write_report(const std::string& model, const EstimateOptions& options,
                             const AcceleratorReport& counted, const std::filesystem::path& file);

struct FleetOptions {
  std::size_t cards = 16384;
  /// From a failure being seen to the ranks running again. Measured for two ranks on one host.
  double relaunch_seconds = 0.6;
  double deadline_seconds = 10;
  double upload_gb_per_second = 10;  ///< Assumed, for PCIe 3.0 with 16 lanes.
};

/// For cards that fail as often as the GPUs that trained Llama 3, and from the same causes.
struct FleetEstimate {
  double interruptions_per_day = 0;
  double lost_seconds = 0;       ///< The mean: to notice, relaunch, upload, and refill the caches.
  double as_one_job = 0;         ///< Effective time, if any failure stops every card.
  double as_replicas = 0;        ///< The same, if it stops only the cards that share a model.
  double most_lost_seconds = 0;  ///< The longest outage that leaves one job 99% of its time.
};
DTRANS_API FleetEstimate estimate_fleet(const Estimate& replica, const FleetOptions& options);

/// A key of the hardware file, and the values to try.
struct SweepAxis {
  std::string key;
  std::vector<std::string> values;
};

struct Workload {
  std::string model;
  std::size_t prompt_tokens = 1;
  std::size_t new_tokens = 1;
};

struct ExploreOptions {
  double most_share = 0.8;  ///< The share of any one resource that a design may take.
  /// Every combination is tried. With none: the lanes, token rows, tile and queues near the given.
  std::vector<SweepAxis> axes = {};
  /// Further workloads, with the first one's options. A design must hold them all.
  std::vector<Workload> more_workloads = {};
};

inline constexpr std::size_t kMostDesigns = 10'000;

struct Design {
  std::size_t lanes = 0;
  std::size_t token_rows = 0;
  std::size_t tile_tokens = 0;
  std::size_t queue_bytes = 0;
  std::string hardware_file;  ///< Its text.

  Resources resources;
  double area = 0;        ///< The mean of its shares of each resource that the FPGA has.
  double latency_ms = 0;  ///< With several workloads, this and the energy are geometric means.
  std::optional<Range> energy_mj;
  /// No other is as good in latency, area and energy, and better in one.
  bool is_on_front = false;
  std::vector<std::string> values = {};  ///< Its value on each axis.
  std::vector<EndToEnd> workloads = {};  ///< With the host.
  std::string refusal = {};              ///< Why it does not fit, if it does not.
};

struct Exploration {
  Estimate start;               ///< The estimate for the hardware as it was given.
  double most_share = 0;        ///< As in `ExploreOptions`.
  std::vector<Design> designs;  ///< All that fit, the fastest first.
  std::size_t chosen = 0;       ///< The smallest within 1% of the fastest.
  std::vector<SweepAxis> axes = {};
  std::vector<Workload> workloads = {};
  std::vector<Design> refused = {};
};

/// Sweeps the lanes, token rows, tile and queues of `options.accelerator.hardware`.
DTRANS_API Exploration explore(const std::string& model, const EstimateOptions& options,
                               double most_share = 0.8);
/// The same, over any axes and workloads.
DTRANS_API Exploration explore(const std::string& model, const EstimateOptions& options,
                               const ExploreOptions& search);

DTRANS_API void write_report(const Exploration& exploration, const std::filesystem::path& file);

/// A row for every design, with those that do not fit.
DTRANS_API void write_csv(const Exploration& exploration, const std::filesystem::path& file);

}  // namespace dtrans
