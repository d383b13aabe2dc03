// Fields of a stored file, followed by their checksum.
#pragma once

#include "base/support/digest.h"

namespace dtrans {

/// `Fields` must have no padding.
template <class Fields>
struct Checked {
  Fields fields;
  std::uint64_t checksum = 0;

  [[nodiscard]] bool is_whole() const { return checksum == digest_of(std::span(&fields, 1)); }
};

template <class Fields>
Checked<Fields> with_checksum(const Fields& fields) {
  return {fields, digest_of(std::span(&fields, 1))};
}

}  // namespace dtrans
