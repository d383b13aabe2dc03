#include "serving/cluster/replay.h"

#include "base/support/digest.h"
#include "base/support/fail.h"
#include "devices/cpu/cpu_device.h"

namespace dtrans::cluster {
Replay::Replay(const compiler::Program& stage, const RankConfig& config, Monitor monitor)
    : stage_(stage), config_(config), monitor_(std::move(monitor)) {}

void Replay::start_request(std::size_t slot) {
  if (auto ended = sampled_.extract(slot)) replay(ended.mapped());
  if (is_integer(stage_.dtype)) owed_ += config_.replay_share;
  if (owed_ < 1) return;
  owed_ -= 1;
  sampled_.try_emplace(slot);
}

void Replay::note(const Microbatch& microbatch, const engine::Logits& outputs) {
  auto output = outputs.begin();
  for (const engine::Row& row : microbatch.rows) {
    const auto* const made = row.wants_logits() || !stage_.has_head ? &*output++ : nullptr;
    if (row.position == 0) start_request(row.slot);
    const auto sampled = sampled_.find(row.slot);
    if (sampled == sampled_.end()) continue;

    std::vector<PendingRow>& waiting = sampled->second;
    if (!cpu_) cpu_ = cpu::make_device(stage_, {.threads = 1, .slots = config_.slots()});
    const bool follows = waiting.empty() || waiting.back().row.position + 1 == row.position;
    if (!follows || waiting.size() == cpu_->pass_rows()) replay(waiting);
    PendingRow& pending = waiting.emplace_back(PendingRow{microbatch.pass, row, {}, {}});
    if (!stage_.takes_tokens) pending.residual.assign(row.residual, row.residual + stage_.width());
    if (made != nullptr) pending.digest = digest_of(made->values);
  }
}

void Replay::catch_up(std::uint64_t pass) {
  for (auto& [slot, waiting] : sampled_) {
    if (!waiting.empty() && waiting[0].pass <= pass) replay(waiting);
  }
}

void Replay::replay(std::vector<PendingRow>& pending) {
  if (pending.empty()) return;
  std::vector<engine::Row> rows;
  for (const PendingRow& it : pending) rows.emplace_back(it.row).residual = it.residual.data();
  const engine::Logits outputs = cpu_->step(rows, monitor_);
  auto output = outputs.begin();
  for (const PendingRow& it : pending) {
    if (it.digest && *it.digest != digest_of(output++->values)) {
      fail(ErrorKind::corrupt, "its result for position {} of a request differs from the CPU's",
           it.row.position);
    }
  }
  pending.clear();
}

}  // namespace dtrans::cluster
