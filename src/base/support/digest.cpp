#include "base/support/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <vector>

#include "base/support/fail.h"
#include "base/support/file.h"

namespace dtrans {

struct Digest::State {
  XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->hash); }

Digest::~Digest() = default;

void Digest::add(std::span<const std::byte> bytes) {
  if (!bytes.empty()) XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
}

std::uint64_t Digest::value() const { return XXH3_64bits_digest(&state_->hash); }

std::uint64_t digest_of(const File& file, const Monitor& monitor) {
  Digest digest;
  std::vector<std::byte> buffer(1 << 18);
  for (std::uint64_t at = 0, size = file.size(); at < size; at += buffer.size()) {
    throw_if_cancelled(monitor);
    const auto chunk = std::span(buffer).first(std::min<std::uint64_t>(buffer.size(), size - at));
    file.read_at(at, chunk);
    digest.add(chunk);
  }
  return digest.value();
}

}  // namespace dtrans
