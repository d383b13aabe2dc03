// A program's constants in the GPU's memory. The embedding stays with the host, which reads one row
// of it for a token.
#pragma once

#include <map>

#include "compiler/ir/program.h"
#include "devices/cuda/resources.h"
#include "devices/cuda/work.h"

namespace dtrans::cuda {

class Image {
 public:
  static std::size_t bytes_for(const compiler::Program& program);

  /// Converts matrices to strips in one pinned buffer while the other is being copied.
  Image(const compiler::Program& program, std::size_t threads, const Monitor& monitor);

  template <class T>
  [[nodiscard]] const T* at(const compiler::Region& region) const {
    if (!region.is_present()) return nullptr;
    return reinterpret_cast<const T*>(memory_.data() + offsets_.at(region.offset));
  }
  [[nodiscard]] const Tables* tables() const {
    return reinterpret_cast<const Tables*>(memory_.data());
  }

 private:
  DeviceBuffer<std::byte> memory_;
  std::map<std::size_t, std::size_t> offsets_;  // From the program's to ours.
};

}  // namespace dtrans::cuda
