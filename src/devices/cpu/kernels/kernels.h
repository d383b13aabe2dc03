// All the shared kernels, each after those it builds on. See target.h.
#pragma once

#include "devices/cpu/kernels/tile.h"

#include "devices/cpu/kernels/float_formats.h"
#include "devices/cpu/kernels/int8_blocks.h"
#include "devices/cpu/kernels/integer_formats.h"
#include "devices/cpu/kernels/mixed_widths.h"

#include "devices/cpu/kernels/matmul.h"

#include "devices/cpu/kernels/attend.h"
#include "devices/cpu/kernels/f32_attention.h"
#include "devices/cpu/kernels/int8_attention.h"
#include "devices/cpu/kernels/vector_op.h"

#include "devices/cpu/kernels/recurrent.h"

namespace dtrans::cpu::DTRANS_ISA {

template <class... Formats>
constexpr auto matmul_kernels() {
  decltype(KernelSet::matmul) kernels{};
  ((kernels[static_cast<std::size_t>(Formats::kDType)] = {prepare<typename Formats::Arithmetic>,
                                                          matmul<Formats>}),
   ...);
  return kernels;
}

template <class Format, class Attention>
constexpr ArithmeticKernels arithmetic_kernels() {
  return {vector_op<Format>, Attention::append, attend<Attention>, convolve<Format>,
          delta_rule<Format>};
}

inline constexpr KernelSet kKernels{
    .matmul = matmul_kernels<Int8, Int4, Half, BrainHalf, Float>(),
    .integers = arithmetic_kernels<Int8, Int8Attention>(),
    .floats = arithmetic_kernels<Float, FloatAttention>(),
    .add_product = add_product,
    .mixed = {prepare<Int8>, matmul<MixedWidths>},
    .free_rows = kFreeRows,
};

}  // namespace dtrans::cpu::DTRANS_ISA
