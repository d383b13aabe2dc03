// XXH3-64 of a stream of bytes: `logits_digest`, and every checksum of ours.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "dtrans/types.h"

namespace dtrans {

class File;

class Digest {
 public:
  Digest();
  ~Digest();

  void add(std::span<const std::byte> bytes);
  [[nodiscard]] std::uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <class T>
std::uint64_t digest_of(std::span<T> values) {
  Digest digest;
  digest.add(std::as_bytes(values));
  return digest.value();
}

inline std::uint64_t digest_of(std::string_view text) { return digest_of(std::span(text)); }

/// The digest of the file's whole content.
std::uint64_t digest_of(const File& file, const Monitor& monitor = {});

}  // namespace dtrans
