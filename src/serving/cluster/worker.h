// Runs one pipeline stage on one card: it computes, times, records and checks each pass.
#pragma once

#include "serving/cluster/integrity_checker.h"
#include "serving/cluster/ring_link.h"

namespace dtrans::cluster {

class Worker {
 public:
  /// All of these must outlive it.
  Worker(const compiler::Program& stage, engine::Device& device, const RankConfig& config,
         StatusReporter& reporter, RingLink& link, Recorder& recorder);

  Microbatch receive() { return link_.receive(recorder_); }
  void send(const Microbatch& microbatch) { link_.send(microbatch, recorder_); }

  /// Lowers the microbatch's `checked` to this rank's. The outputs last until the next call.
  engine::Logits work(Microbatch& microbatch);

 private:
  engine::Logits compute(Microbatch& microbatch);
  [[nodiscard]] std::uint64_t workload_of(const Microbatch& microbatch) const;
  void read_sensors();
  void inject(const Fault& fault);

  const compiler::Program& stage_;
  engine::Device& device_;
  const RankConfig& config_;
  StatusReporter& reporter_;
  RingLink& link_;
  Recorder& recorder_;
  IntegrityChecker checker_;
  WorkClock clock_;
  double cache_share_;  // One position's KV cache, as a share of the weights' bytes.

  BoardHealth at_start_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point sensed_ = started_;
  std::uint64_t sensed_after_ = 0;  // The last pass before the sensors were read.

  // Injected faults.
  std::optional<Fault> pending_fault_;
  BoardHealth injected_health_;
  bool is_slow_ = false;
  bool miscomputes_ = false;
  std::vector<float> wrong_outputs_;
};

}  // namespace dtrans::cluster
