// What the driver in devices/card/ does for a request. Tests hold this to the driver's own counts.
#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "fpga/backend/schedule.h"

namespace dtrans::timing {

/// The time that the host takes to draw the rows' tokens from what the card sends for them.
double sampling_seconds(const backend::Target& target, std::span<const engine::Row> rows);

/// Once, after a request that took this many cycles.
HostWork counter_reads(const backend::Host& host, double cycles);

/// Follows the passes of a card that has just been loaded, since the driver sends only what
/// changes.
class HostModel {
 public:
  /// `target` must outlive the model.
  explicit HostModel(const backend::Target& target);

  HostWork run(std::span<const engine::Row> rows);

 private:
  struct Encoded {
    std::vector<std::uint8_t> bytes;
    std::size_t length = 0;

    bool operator==(const Encoded&) const = default;
  };

  const Encoded* intern(std::span<const isa::Instruction> program);
  const Encoded* program_for(std::span<const engine::Row> rows);
  [[nodiscard]] HostWork read_outputs(std::span<const engine::Row> rows) const;

  const backend::Target& target_;
  std::list<Encoded> programs_;  // No two are alike.
  std::map<std::string, const Encoded*> by_rows_;
  std::set<const Encoded*> kept_;
  const Encoded* uploaded_ = nullptr;
  const Encoded* last_ = nullptr;
  std::vector<std::size_t> caches_;  // The KV cache that each row's register points to.
};

}  // namespace dtrans::timing
