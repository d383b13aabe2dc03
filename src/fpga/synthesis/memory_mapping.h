// What Yosys makes of a memory with one port to write and one to read.
#pragma once

#include "fpga/backend/hardware.h"

namespace dtrans::synthesis {

/// Resources, in fractions until they are added up.
struct Area {
  double lut = 0;
  double ff = 0;
  double dsp = 0;
  double bram = 0;
  double uram = 0;

  friend Area operator+(const Area& a, const Area& b) {
    return {a.lut + b.lut, a.ff + b.ff, a.dsp + b.dsp, a.bram + b.bram, a.uram + b.uram};
  }
  friend Area operator*(const Area& it, std::size_t count) {
    const auto times = static_cast<double>(count);
    return {it.lut * times, it.ff * times, it.dsp * times, it.bram * times, it.uram * times};
  }
};

/// On a chip without URAM, large memories go into block RAM. `ultra_words` is dtrans_ram.sv's
/// `UltraDepth`.
Area map_memory(const backend::Fpga& fpga, std::size_t bits, std::size_t words,
                std::size_t ultra_words = 4096);

}  // namespace dtrans::synthesis
