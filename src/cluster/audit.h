// Looks for silent corruption between passes. A pass is cleared once all the weights have been
// found whole after it, and its sampled rows have been replayed.
#pragma once

#include "cluster/replay.h"

namespace dtrans::cluster {

class Audit {
 public:
  /// All three must outlive this.
  Audit(const compiler::Program& stage, runtime::Device& device, const Plan& plan,
        const Monitor& monitor);

  /// The last pass that is cleared.
  [[nodiscard]] std::uint64_t checked() const { return checked_; }

  /// These two throw ErrorKind::corrupt. This one spends a fixed share of the pass's `seconds`.
  void follow(const Parcel& parcel, const runtime::Logits& outputs, double seconds);
  void catch_up(std::uint64_t pass);

  /// A fault: in the device's memory if it has one.
  void flip_weight(std::uint64_t random_bits);

 private:
  struct Piece {
    std::span<std::byte> bytes;
    std::uint64_t checksum;
  };

  void add_pieces(const compiler::Region& region);
  void start_sweep(std::uint64_t pass);
  void check_next();

  const compiler::Program& stage_;
  runtime::Device& device_;
  const Monitor& monitor_;
  Replay replay_;
  std::vector<Piece> pieces_;  // In the host's memory.

  std::size_t next_ = 0;  // Among those, and then the device's.
  std::size_t left_ = 0;  // Of this sweep.
  std::uint64_t swept_after_ = 0;
  std::uint64_t checked_ = 0;
  double spare_seconds_ = 0;
};

}  // namespace dtrans::cluster
