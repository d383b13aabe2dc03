#include "serving/cluster/integrity_checker.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/support/digest.h"
#include "base/support/fail.h"

namespace dtrans::cluster {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;

}  // namespace

IntegrityChecker::IntegrityChecker(const compiler::Program& stage, engine::Device& device,
                                   const RankConfig& config, const Monitor& monitor)
    : stage_(stage),
      card_(dynamic_cast<engine::HealthChecks*>(&device)),
      injection_(dynamic_cast<engine::FaultInjection*>(&device)),
      monitor_(monitor),
      share_of_time_(config.check_share),
      replay_(stage, config, monitor) {
  const std::size_t card_chunks = card_ != nullptr ? card_->weight_chunks() : 0;
  for (const compiler::Operation& operation : stage.operations) {
    if (card_chunks > 0) break;
    for (const compiler::Region& region : compiler::regions_of(operation)) add_chunks(region);
  }
  for (const compiler::RopeTable& table : stage.rope_tables) add_chunks(table.angles);
  if (const compiler::Embedding& it = stage.embedding; stage.takes_tokens) {
    for (const compiler::Region& region : {it.tokens, it.scales, it.positions}) add_chunks(region);
  }
  checked_after_.resize(chunks_.size() + card_chunks);
}

void IntegrityChecker::add_chunks(const compiler::Region& region) {
  for (std::size_t at = 0; at < region.bytes; at += kChunkBytes) {
    const std::span bytes(stage_.at<std::byte>(region) + at,
                          std::min(kChunkBytes, region.bytes - at));
    chunks_.push_back({bytes, digest_of(bytes)});
    pulse(monitor_);
  }
}

void IntegrityChecker::after_pass(const Microbatch& microbatch, const engine::Logits& outputs,
                                  double seconds) {
  replay_.note(microbatch, outputs);
  budget_seconds_ = std::min(budget_seconds_, 0.0) + share_of_time_ * seconds;
  while (budget_seconds_ > 0 && checked() < microbatch.pass) {
    const double start = clock_.now();
    check_next(microbatch.pass);
    budget_seconds_ -= clock_.now() - start;
  }
  replay_.catch_up(checked());
}

void IntegrityChecker::catch_up(std::uint64_t pass) {
  while (checked() < pass) check_next(pass);
  replay_.catch_up(pass);
}

void IntegrityChecker::check_next(std::uint64_t pass) {
  pulse(monitor_);
  const std::size_t index = next_;
  if (index >= chunks_.size()) {
    card_->check_weight_chunk(index - chunks_.size());
  } else if (const auto& [bytes, checksum] = chunks_[index]; digest_of(bytes) != checksum) {
    fail(ErrorKind::corrupt, "the weights in its host's memory have changed, from byte {} on",
         bytes.data() - stage_.data.at<std::byte>());
  }
  checked_after_[index] = pass;
  next_ = (index + 1) % checked_after_.size();
}

// The mapping is private, so the file is not changed.
void IntegrityChecker::flip_weight(std::uint64_t random_bits) {
  if (injection_ != nullptr) {
    injection_->flip_weight(random_bits);
    return;
  }
  const std::span bytes = chunks_[random_bits % chunks_.size()].bytes;
  std::byte* const place = &bytes[(random_bits >> 16) % bytes.size()];
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (::mprotect(place - reinterpret_cast<std::uintptr_t>(place) % page, page,
                 PROT_READ | PROT_WRITE) != 0)
    fail_with_errno("flip a bit of", "the weights");
  *place ^= std::byte{1} << (random_bits >> 61);
}

}  // namespace dtrans::cluster
