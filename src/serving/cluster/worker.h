// One card's part of each pass: computed, timed, recorded and checked.
#pragma once

#include "serving/cluster/audit.h"
#include "serving/cluster/courier.h"

namespace dtrans::cluster {

class Worker {
 public:
  /// All of these must outlive it.
  Worker(const compiler::Program& stage, engine::Device& device, const Plan& plan, Voice& voice,
         Courier& courier, Recorder& recorder);

  Parcel receive() { return courier_.receive(recorder_); }
  void send(const Parcel& parcel) { courier_.send(parcel, recorder_); }

  /// Lowers the parcel's `checked` to its own. The outputs last until the next call.
  engine::Logits work(Parcel& parcel);

 private:
  engine::Logits compute(Parcel& parcel);
  [[nodiscard]] std::uint64_t work_of(const Parcel& parcel) const;
  void read_sensors();
  void strike(const Fault& fault);

  const compiler::Program& stage_;
  engine::Device& device_;
  const Plan& plan_;
  Voice& voice_;
  Courier& courier_;
  Recorder& recorder_;
  Audit audit_;
  WorkClock clock_;
  double cache_share_;  // Of the weights' bytes, for each position.

  BoardHealth at_start_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point sensed_ = started_;
  std::uint64_t sensed_after_ = 0;  // A pass.

  // Injected.
  std::optional<Fault> looming_;
  BoardHealth feigned_;
  bool is_slow_ = false;
  bool miscomputes_ = false;
  std::vector<float> wrong_outputs_;
};

}  // namespace dtrans::cluster
