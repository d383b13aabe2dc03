// Looks for silent corruption between passes. A pass is cleared once all the weights have been
// found whole after it, and its sampled rows have been replayed.
#pragma once

#include "serving/cluster/replay.h"
#include "serving/cluster/work_clock.h"

namespace dtrans::cluster {

class Audit {
 public:
  /// All three must outlive this.
  Audit(const compiler::Program& stage, engine::Device& device, const Plan& plan,
        const Monitor& monitor);

  /// The last pass that is cleared.
  [[nodiscard]] std::uint64_t checked() const { return checked_after_[next_]; }

  /// These two throw ErrorKind::corrupt. This one spends a fixed share of the pass's `seconds`.
  void follow(const Parcel& parcel, const engine::Logits& outputs, double seconds);
  void catch_up(std::uint64_t pass);

  /// A fault: in the device's memory if it has one.
  void flip_weight(std::uint64_t random_bits);

 private:
  struct Piece {
    std::span<std::byte> bytes;
    std::uint64_t checksum;
  };

  void add_pieces(const compiler::Region& region);
  void check_next(std::uint64_t pass);

  const compiler::Program& stage_;
  engine::Device& device_;
  const Monitor& monitor_;
  Replay replay_;
  std::vector<Piece> pieces_;  // In the host's memory.

  // For each of those, and then of the device's: the last pass before it was checked.
  std::vector<std::uint64_t> checked_after_;
  std::size_t next_ = 0;
  WorkClock clock_;
  double spare_seconds_ = 0;
};

}  // namespace dtrans::cluster
