#include "devices/cpu/states.h"

#include <algorithm>
#include <bit>

namespace dtrans::cpu {

States::States(const compiler::Program& program, std::size_t count, std::size_t pass_rows)
    : rings_(program.kv_caches.size()) {
  for (const compiler::Operation& operation : program.operations) {
    operation_starts_.push_back(bytes_);
    bytes_ += compiler::state_floats(operation) * sizeof(float);
  }
  for (std::size_t index = 0; index < rings_.size(); ++index) {
    const compiler::KvCache& cache = program.kv_caches[index];
    if (!program.slides(cache)) continue;
    const std::size_t blocks = program.ring_blocks(cache, pass_rows);
    Ring& ring = rings_[index] = {bytes_, tiles_for(program, cache)};
    ring.first_head.extent_pages = std::bit_ceil(blocks);
    ring.first_head.stride = blocks * ring.first_head.bytes();
    for (std::size_t block = 0; block < numerics::blocks_in(program.context); ++block)
      ring.places.push_back(static_cast<engine::Page>(block % blocks));
    bytes_ += cache.kv_heads * ring.first_head.stride;
  }
  if (bytes_ > 0) memory_ = Pages(count * bytes_, "the sequences' state");
}

KvHead States::head(std::size_t state, std::size_t cache, std::size_t head) const {
  const Ring& ring = rings_[cache];
  KvHead found = ring.first_head;
  found.start = memory_.at<std::byte>(state * bytes_ + ring.start + head * found.stride);
  found.pages = ring.places.data();
  return found;
}

void States::copy(std::size_t from, std::size_t to) const {
  std::copy_n(memory_.at<std::byte>(from * bytes_), bytes_, memory_.at<std::byte>(to * bytes_));
}

}  // namespace dtrans::cpu
