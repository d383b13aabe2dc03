// XXH3-64 of a stream of bytes: what `logits_digest` is.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace dtrans::runtime {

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

}  // namespace dtrans::runtime
