#include "serving/cluster/worker.h"

#include <cmath>
#include <utility>

#include "base/support/digest.h"
#include "base/support/fail.h"

namespace dtrans::cluster {
namespace {

constexpr double kBetweenReadings = 0.2;

// Amounts within about a tenth of each other are alike.
std::int64_t band_of(double amount) { return std::lround(10 * std::log(amount)); }

}  // namespace

Worker::Worker(const compiler::Program& stage, engine::Device& device, const Plan& plan,
               Voice& voice, Courier& courier, Recorder& recorder)
    : stage_(stage),
      device_(device),
      plan_(plan),
      voice_(voice),
      courier_(courier),
      recorder_(recorder),
      audit_(stage, device, plan, voice.monitor()),
      cache_share_(static_cast<double>(stage.kv_bytes_per_position()) /
                   static_cast<double>(stage.weight_bytes())),
      at_start_(device.health().value_or(BoardHealth())) {}

engine::Logits Worker::work(Parcel& parcel) {
  if (parcel.fault && parcel.fault->rank == plan_.rank) looming_ = parcel.fault;
  engine::Logits outputs;
  if (parcel.rows.empty()) {
    recorder_.begin(Operation::check, parcel.pass, 0);
    audit_.catch_up(parcel.pass);
  } else {
    outputs = compute(parcel);
  }
  if (seconds_since(sensed_) > kBetweenReadings || parcel.rows.empty()) {
    read_sensors();
    sensed_after_ = parcel.pass;
  }
  recorder_.end();
  parcel.checked = std::min({parcel.checked, audit_.checked(), sensed_after_});
  return outputs;
}

engine::Logits Worker::compute(Parcel& parcel) {
  for (std::size_t row = 0; row < parcel.rows.size() && !stage_.takes_tokens; ++row)
    parcel.rows[row].residual = &parcel.residuals.at(row * stage_.width);

  recorder_.begin(Operation::compute, parcel.pass, parcel.rows.size());
  // A card is known to be slow by its own past, so it must have one.
  constexpr double kBeforeSlowing = 2;
  if (looming_ && (looming_->kind != FaultKind::slow || seconds_since(started_) > kBeforeSlowing)) {
    strike(*looming_);
    looming_.reset();
  }
  const double start = clock_.now();
  const auto spent = [&] { return std::max(clock_.now() - start, 1e-6); };
  engine::Logits outputs = device_.step(parcel.rows, voice_.monitor());
  if (is_slow_) sleep_for(std::max(spent(), 1e-3));  // Any less would pass for jitter.
  const double seconds = spent();
  voice_.add({work_of(parcel), seconds});
  if (!outputs.empty() && std::exchange(miscomputes_, false)) {
    wrong_outputs_.assign(outputs[0].begin(), outputs[0].end());
    wrong_outputs_[0] += 100;
    outputs[0] = wrong_outputs_;
  }
  recorder_.end();

  recorder_.begin(Operation::check, parcel.pass, parcel.rows.size());
  audit_.follow(parcel, outputs, seconds);
  return outputs;
}

std::uint64_t Worker::work_of(const Parcel& parcel) const {
  double rows = 0;
  double logits = 1;
  double positions = 0;
  for (const engine::Row& row : parcel.rows) {
    ++rows;
    logits += stage_.has_head && row.wants_logits ? 1 : 0;
    positions += static_cast<double>(row.position);
  }
  const std::array<std::int64_t, 5> traits = {static_cast<std::int64_t>(stage_.operations.size()),
                                              static_cast<std::int64_t>(plan_.session.threads),
                                              band_of(rows), band_of(logits),
                                              band_of(1 + positions * cache_share_)};
  return digest_of<const std::int64_t>(traits);
}

void Worker::read_sensors() {
  sensed_ = Clock::now();
  const BoardHealth now = device_.health().value_or(BoardHealth());
  const auto count_of = [&](auto errors) {
    const std::uint64_t before = (at_start_.*errors).value_or(0);
    return std::max((now.*errors).value_or(0), before) - before + (feigned_.*errors).value_or(0);
  };
  voice_.set_health(count_of(&BoardHealth::corrected_errors),
                    feigned_.celsius.value_or(now.celsius.value_or(0)));
  if (count_of(&BoardHealth::uncorrected_errors) > 0)
    voice_.give_up(Failure::uncorrected, "its memory had an error that ECC could not correct");
}

void Worker::strike(const Fault& fault) {
  voice_.is_struck();
  switch (fault.kind) {
    case FaultKind::crash: kill_this_process();
    case FaultKind::hang:
      while (true) sleep_for(1);
    case FaultKind::slow: is_slow_ = true; break;
    case FaultKind::hot: feigned_.celsius = 100; break;
    case FaultKind::link: courier_.go_deaf(); break;
    case FaultKind::garble: courier_.garble(fault.random_bits); break;
    case FaultKind::corrected:
      feigned_.corrected_errors = feigned_.corrected_errors.value_or(0) + 1;
      break;
    case FaultKind::uncorrected: feigned_.uncorrected_errors = 1; break;
    case FaultKind::bus:
      if (!device_.fail_reads()) fail(ErrorKind::device, "its memory answered with a bus error");
      break;
    case FaultKind::flip: audit_.flip_weight(fault.random_bits); break;
    case FaultKind::miscompute: miscomputes_ = true; break;
  }
}

}  // namespace dtrans::cluster
