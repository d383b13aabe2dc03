#include "serving/cluster/worker.h"

#include <cmath>
#include <utility>

#include "base/support/digest.h"
#include "base/support/fail.h"
#include "engine/cycle_counter.h"

namespace dtrans::cluster {
namespace {

constexpr double kBetweenReadings = 0.2;

// Amounts within about a tenth of each other are alike.
std::int64_t bucket_of(double amount) { return std::lround(10 * std::log(amount)); }

BoardHealth health_of(const engine::Device& device) {
  const auto* const card = dynamic_cast<const engine::HealthChecks*>(&device);
  return card != nullptr ? card->health().value_or(BoardHealth()) : BoardHealth();
}

}  // namespace

Worker::Worker(const compiler::Program& stage, engine::Device& device, const RankConfig& config,
               StatusReporter& reporter, RingLink& link, Recorder& recorder)
    : stage_(stage),
      device_(device),
      config_(config),
      reporter_(reporter),
      link_(link),
      recorder_(recorder),
      checker_(stage, device, config, reporter.monitor()),
      cache_share_(static_cast<double>(stage.kv_bytes_per_position()) /
                   static_cast<double>(stage.weight_bytes())),
      at_start_(health_of(device)) {}

engine::Logits Worker::work(Microbatch& microbatch) {
  if (microbatch.fault && microbatch.fault->rank == config_.rank) pending_fault_ = microbatch.fault;
  engine::Logits outputs;
  if (microbatch.rows.empty()) {
    recorder_.begin(Operation::check, microbatch.pass, 0);
    checker_.catch_up(microbatch.pass);
  } else {
    outputs = compute(microbatch);
  }
  if (seconds_since(sensed_) > kBetweenReadings || microbatch.rows.empty()) {
    read_sensors();
    microbatch.cycles += engine::take_cycles(device_);
    sensed_after_ = microbatch.pass;
  }
  recorder_.end();
  microbatch.checked = std::min({microbatch.checked, checker_.checked(), sensed_after_});
  return outputs;
}

engine::Logits Worker::compute(Microbatch& microbatch) {
  for (std::size_t row = 0; row < microbatch.rows.size() && !stage_.takes_tokens; ++row)
    microbatch.rows[row].residual = &microbatch.residuals.at(row * stage_.width());

  recorder_.begin(Operation::compute, microbatch.pass, microbatch.rows.size());
  // Straggler detection needs a history of normal passes, so a `slow` fault is delayed.
  constexpr double kBeforeSlowing = 2;
  if (pending_fault_ &&
      (pending_fault_->kind != FaultKind::slow || seconds_since(started_) > kBeforeSlowing)) {
    inject(*pending_fault_);
    pending_fault_.reset();
  }
  const double start = clock_.now();
  const auto spent = [&] { return std::max(clock_.now() - start, 1e-6); };
  engine::Logits outputs =
      engine::step_intact(stage_, device_, microbatch.rows, reporter_.monitor());
  if (is_slow_) sleep_for(std::max(spent(), 1e-3));  // Any less would pass for jitter.
  const double seconds = spent();
  reporter_.add({workload_of(microbatch), seconds});
  if (!outputs.empty() && std::exchange(miscomputes_, false)) {
    wrong_outputs_.assign(outputs[0].values.begin(), outputs[0].values.end());
    wrong_outputs_[0] += 100;
    outputs[0].values = wrong_outputs_;
  }
  recorder_.end();

  recorder_.begin(Operation::check, microbatch.pass, microbatch.rows.size());
  checker_.after_pass(microbatch, outputs, seconds);
  return outputs;
}

std::uint64_t Worker::workload_of(const Microbatch& microbatch) const {
  double rows = 0;
  double logits = 1;
  double positions = 0;
  for (const engine::Row& row : microbatch.rows) {
    ++rows;
    logits += stage_.has_head && row.wants_logits() ? 1 : 0;
    positions += static_cast<double>(row.position);
  }
  const std::array<std::int64_t, 5> traits = {static_cast<std::int64_t>(stage_.operations.size()),
                                              static_cast<std::int64_t>(config_.session.threads),
                                              bucket_of(rows), bucket_of(logits),
                                              bucket_of(1 + positions * cache_share_)};
  return digest_of<const std::int64_t>(traits);
}

void Worker::read_sensors() {
  sensed_ = Clock::now();
  const BoardHealth now = health_of(device_);
  const auto count_of = [&](auto errors) {
    const std::uint64_t before = (at_start_.*errors).value_or(0);
    return std::max((now.*errors).value_or(0), before) - before +
           (injected_health_.*errors).value_or(0);
  };
  reporter_.set_health(count_of(&BoardHealth::corrected_errors),
                       injected_health_.celsius.value_or(now.celsius.value_or(0)));
  if (count_of(&BoardHealth::uncorrected_errors) > 0)
    reporter_.give_up(Failure::uncorrected, "its memory had an error that ECC could not correct");
}

void Worker::inject(const Fault& fault) {
  reporter_.report_injection();
  switch (fault.kind) {
    case FaultKind::crash: kill_this_process();
    case FaultKind::hang:
      while (true) sleep_for(1);
    case FaultKind::slow: is_slow_ = true; break;
    case FaultKind::hot: injected_health_.celsius = 100; break;
    case FaultKind::link: link_.drop_incoming(); break;
    case FaultKind::garble: link_.garble(fault.random_bits); break;
    case FaultKind::corrected:
      injected_health_.corrected_errors = injected_health_.corrected_errors.value_or(0) + 1;
      break;
    case FaultKind::uncorrected: injected_health_.uncorrected_errors = 1; break;
    case FaultKind::bus:
      if (auto* const card = dynamic_cast<engine::FaultInjection*>(&device_);
          card == nullptr || !card->fail_reads())
        fail(ErrorKind::device, "its memory answered with a bus error");
      break;
    case FaultKind::flip: checker_.flip_weight(fault.random_bits); break;
    case FaultKind::miscompute: miscomputes_ = true; break;
  }
}

}  // namespace dtrans::cluster
