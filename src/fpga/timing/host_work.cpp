#include "fpga/timing/host_work.h"

#include <algorithm>

#include "base/numerics/block.h"
#include "fpga/backend/encoding.h"

namespace dtrans::timing {

HostWork host_work_of(const backend::Target& target, std::span<const engine::Row> rows) {
  // The length, the start, the wait, the fault and its culprit, and the cycles in all and by cause.
  constexpr std::size_t kPassRegisters = 6 + 2 * isa::kCauseNames.size();
  constexpr std::size_t kRowRegisters = 2;
  const backend::Host& host = target.hardware.host;
  const backend::MemoryMap& map = target.map;
  const std::size_t lanes = target.hardware.lanes;
  const std::size_t blocks = numerics::blocks_in(target.program.outputs());

  HostWork work = host.register_accesses(kPassRegisters + kRowRegisters * rows.size());
  for (const engine::Row& row : rows) {
    work.add(host.transfers(lanes, lanes * map.embeddings.lines * backend::kLineBytes));
    if (map.geometry.has_rope)
      work.add(host.transfers(lanes, lanes * map.rope_angles.lines * backend::kLineBytes));
    if (row.wants_logits() || !target.program.has_head)
      work.add(host.transfers(std::min(lanes, blocks), blocks * backend::kLineBytes));
  }
  return work;
}

HostWork upload_of(const backend::Target& target, std::span<const engine::Row> rows,
                   std::span<const engine::Row> before) {
  const auto encoded = [&](std::span<const engine::Row> pass) {
    return backend::encode(backend::schedule(target, pass).instructions);
  };
  const std::vector<std::uint8_t> bytes = encoded(rows);
  if (!before.empty() && encoded(before) == bytes) return {};
  return target.hardware.host.transfers(1, bytes.size());
}

}  // namespace dtrans::timing
