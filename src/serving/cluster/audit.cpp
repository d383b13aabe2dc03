#include "serving/cluster/audit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/support/digest.h"
#include "base/support/fail.h"

namespace dtrans::cluster {
namespace {

constexpr double kShareOfTime = 0.02;
constexpr std::size_t kPieceBytes = 1 << 20;

}  // namespace

Audit::Audit(const compiler::Program& stage, engine::Device& device, const Plan& plan,
             const Monitor& monitor)
    : stage_(stage), device_(device), monitor_(monitor), replay_(stage, plan, monitor) {
  for (const compiler::Operation& operation : stage.operations) {
    const auto* const it = std::get_if<compiler::Linear>(&operation);
    if (it == nullptr || device.weight_pieces() > 0) continue;
    for (const compiler::Region& region : {it->gain, it->scales, it->bias, it->weights})
      add_pieces(region);
  }
  add_pieces(stage.rotary);
  if (const compiler::Embedding& it = stage.embedding; stage.takes_tokens) {
    for (const compiler::Region& region : {it.tokens, it.scales, it.positions}) add_pieces(region);
  }
  checked_after_.resize(pieces_.size() + device.weight_pieces());
}

void Audit::add_pieces(const compiler::Region& region) {
  for (std::size_t at = 0; at < region.bytes; at += kPieceBytes) {
    const std::span bytes(stage_.at<std::byte>(region) + at,
                          std::min(kPieceBytes, region.bytes - at));
    pieces_.push_back({bytes, digest_of(bytes)});
    pulse(monitor_);
  }
}

void Audit::follow(const Parcel& parcel, const engine::Logits& outputs, double seconds) {
  replay_.note(parcel, outputs);
  spare_seconds_ = std::min(spare_seconds_, 0.0) + kShareOfTime * seconds;
  while (spare_seconds_ > 0 && checked() < parcel.pass) {
    const double start = clock_.now();
    check_next(parcel.pass);
    spare_seconds_ -= clock_.now() - start;
  }
  replay_.catch_up(checked());
}

void Audit::catch_up(std::uint64_t pass) {
  while (checked() < pass) check_next(pass);
  replay_.catch_up(pass);
}

void Audit::check_next(std::uint64_t pass) {
  pulse(monitor_);
  const std::size_t index = next_;
  if (index >= pieces_.size()) {
    device_.check_piece(index - pieces_.size());
  } else if (const auto& [bytes, checksum] = pieces_[index]; digest_of(bytes) != checksum) {
    fail(ErrorKind::corrupt, "the weights in its host's memory have changed, from byte {} on",
         bytes.data() - stage_.data.at<std::byte>());
  }
  checked_after_[index] = pass;
  next_ = (index + 1) % checked_after_.size();
}

// The mapping is private, so the file stays whole.
void Audit::flip_weight(std::uint64_t random_bits) {
  if (device_.flip_weight(random_bits)) return;
  const std::span bytes = pieces_[random_bits % pieces_.size()].bytes;
  std::byte* const place = &bytes[(random_bits >> 16) % bytes.size()];
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (::mprotect(place - reinterpret_cast<std::uintptr_t>(place) % page, page,
                 PROT_READ | PROT_WRITE) != 0)
    fail_with_errno("flip a bit of", "the weights");
  *place ^= std::byte{1} << (random_bits >> 61);
}

}  // namespace dtrans::cluster
