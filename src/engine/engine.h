// The one generation loop: submit jobs, step, cancel. Sessions, batches, ranks, `verify` and
// calibration all run on it.
//
// It batches continuously: each step gives rows to the running jobs, oldest first, and starts
// waiting ones while there are rows and slots left. A long prompt is prefilled in chunks. If KV
// pages run out, the youngest job is preempted, and computes again what it has lost. A draw depends
// only on the seed, the position and the logits, so none of this changes a job's tokens. Nor do
// drafts, which take the rows that are left.
#pragma once

#include <deque>
#include <list>
#include <memory>

#include "engine/device.h"
#include "engine/drafter.h"
#include "engine/job.h"
#include "engine/kv_cache.h"
#include "engine/logits_processor.h"
#include "engine/state_cache.h"

namespace dtrans::engine {

inline constexpr std::size_t kLargestBatch = 256;

struct Config {
  std::size_t batch_size = 1;  ///< The most jobs in one step.
  /// Steps that may be in flight at once: one for each pipeline stage. The device needs
  /// `batch_size` slots for each.
  std::size_t microbatches = 1;
  /// If set, jobs reuse each other's prefixes, and this many positions are kept after their jobs
  /// have ended. Pages are mapped as a step is planned, so it needs `microbatches` to be 1.
  std::optional<std::size_t> prefix_cache_tokens = {};
  /// If false, a row asks only for the few that its draw can choose from.
  bool wants_all_logits = false;
  /// Needed by jobs with stop strings or a grammar. It must outlive the engine.
  const Vocabulary* vocabulary = nullptr;
  Drafting drafting = {};
};

/// What a job needs that cannot be serialised with it.
struct JobOptions {
  /// Is given all the logits at each position from `first_logits` on, once, before the draw. With
  /// this, even a job that draws nothing has its prompt computed.
  std::function<void(std::size_t position, std::span<const float> logits)> on_logits = nullptr;
  std::size_t first_logits = 0;
};

struct StepResult {
  std::vector<Drawn> drawn;
  std::vector<Scored> scored;
  std::vector<Job> ended;
  std::size_t rows = 0;
  std::size_t repeated_rows = 0;  ///< Rows that only refilled the KV cache of a job that resumed.
  std::size_t drafted = 0;        ///< Rows that were a draft's guesses.
  std::size_t accepted = 0;       ///< Right guesses that led to another draw.

  [[nodiscard]] double new_share() const {
    return rows == 0 ? 1 : 1 - static_cast<double>(repeated_rows) / static_cast<double>(rows);
  }
};

struct Stats {
  std::size_t waiting = 0;
  std::size_t running = 0;
  std::uint64_t rows = 0;
  std::uint64_t preemptions = 0;
  KvUsage kv;
};

class Engine {
 public:
  /// The program and the device must outlive the engine.
  Engine(const compiler::Program& program, Device& device, const Config& config);

  /// Its tokens must pass `require_feedable`, and its sampling `require_valid`.
  void submit(Job job, JobOptions options = {});

  /// The next result has the job among those that ended. False if it is not here, or has ended.
  bool cancel(std::uint64_t id);

  /// Runs one pass on the device. If that throws, the jobs stay as they were before it.
  StepResult step(const Monitor& monitor, const Observer& observer = {});

  /// The two halves of `step`, for a caller that runs the rows itself. Steps end in the order in
  /// which they began. If there are no rows, no step has begun.
  std::vector<Row> begin_step();
  StepResult end_step(const Logits& logits);

  /// What has happened outside a step, such as a job that had nothing left to do.
  StepResult take_result();

  /// Null unless it is running.
  [[nodiscard]] const Job* find(std::uint64_t id) const;

  /// Whether every job has ended, and has been in a result.
  [[nodiscard]] bool is_idle() const { return size() == 0 && result_.ended.empty(); }
  [[nodiscard]] std::size_t size() const { return waiting_.size() + running_.size(); }
  [[nodiscard]] Stats stats() const;

 private:
  struct Entry {
    Job job;
    JobOptions options;
    LogitsProcessor processor = {};
    std::size_t slot = 0;
    std::size_t computed = 0;  // Positions in the KV cache.
    // Positions computed in an earlier run, or before a preemption.
    std::size_t computed_before = 0;
    std::size_t chunk_rows = 0;
    std::size_t drafted = 0;  // How many of its rows in flight are guesses.
    // For a program with state.
    bool has_own_state = false;                 // Whether its slot's state stands at `computed`.
    std::vector<std::size_t> checkpoints = {};  // The positions at which it is worth saving.
    bool has_started = false;
    std::size_t steps_in_flight = 0;
    /// Where its rows in flight end, if they want no logits, so that more may follow them.
    std::optional<std::size_t> prompt_in_flight = {};

    [[nodiscard]] bool draws_at(std::size_t position) const;
    [[nodiscard]] bool reports_at(std::size_t position) const;
    [[nodiscard]] bool scores_at(std::size_t position) const;
    [[nodiscard]] std::span<const Token> reusable_prefix() const;
  };
  using Entries = std::list<Entry>;

  struct Step {
    std::vector<Row> rows;
    std::vector<std::pair<Entry*, std::size_t>> jobs;  // Each with its count of those rows.
  };

  [[nodiscard]] std::size_t end_of(const Entry& entry) const;
  [[nodiscard]] std::size_t most_rows(const Entry& entry) const;
  [[nodiscard]] Row row_at(const Entry& entry, std::size_t position, Token token) const;
  [[nodiscard]] bool gains_by_waiting(const Entry& entry, const Step& step) const;
  [[nodiscard]] std::span<const Token> cached_prefix(const Entry& entry) const;
  void plan_checkpoints(Entry& entry) const;
  bool admit_next(const Step& step);
  void restore_state(Entry& entry);
  bool schedule(Entry& entry, Step& step);
  bool preempt_younger_than(const Entry& entry);
  [[nodiscard]] std::size_t longest_draft(const Entry& entry) const;
  void add_drafts(Step& step);

  void collect(Entry& entry, std::span<const Row> rows, std::span<const RowLogits> logits);
  bool draw(Entry& entry, const RowLogits& logits);
  std::optional<Token> choose(Entry& entry, const RowLogits& logits);
  void score(Job& job, std::size_t position, std::span<const float> logits);
  [[nodiscard]] bool has_spelt_a_stop(const Job& job) const;
  void stop_at_limits(Entry& entry) const;
  void keep_state(Entry& entry, std::size_t end);
  void retire_oldest_step();
  void retire_if_ended(Entries& list, Entries::iterator entry);

  const compiler::Program& program_;
  Device& device_;
  Config config_;
  std::unique_ptr<KvCache> kv_;
  std::optional<StateCache> states_;  // If the program has state.
  Entries running_;                   // Oldest first.
  Entries waiting_;                   // All are younger than the running ones.
  std::deque<Step> in_flight_;
  StepResult result_;
  std::vector<float> processed_;  // [vocabulary]
  std::uint64_t rows_ = 0;
  std::uint64_t preemptions_ = 0;
};

}  // namespace dtrans::engine
