// All the shared kernels, each after those it builds on. See target.h.
#pragma once

#include "devices/cpu/kernels/tile.h"

#include "devices/cpu/kernels/f32_format.h"
#include "devices/cpu/kernels/int8_blocks.h"
#include "devices/cpu/kernels/int8_format.h"
#include "devices/cpu/kernels/linear.h"

#include "devices/cpu/kernels/attend.h"
#include "devices/cpu/kernels/f32_attention.h"
#include "devices/cpu/kernels/int8_attention.h"

namespace dtrans::cpu::DTRANS_ISA {

inline constexpr KernelSet kKernels{
    .int8 = {prepare<Int8>, linear<Int8>, Int8Attention::append, attend<Int8Attention>},
    .f32 = {prepare<Float>, linear<Float>, FloatAttention::append, attend<FloatAttention>},
};

}  // namespace dtrans::cpu::DTRANS_ISA
