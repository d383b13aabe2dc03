// Stands in for the CUDA toolkit's header.
#pragma once

#include "base/numerics/half.h"

// NOLINTBEGIN: the names are NVIDIA's.
inline std::uint16_t __ushort_as_half(std::uint16_t bits) { return bits; }
inline float __half2float(std::uint16_t bits) { return dtrans::numerics::from_f16(bits); }
// NOLINTEND
