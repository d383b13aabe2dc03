// All the shared kernels, each after those it builds on. See target.h.
#pragma once

#include "devices/cpu/kernels/tile.h"

#include "devices/cpu/kernels/float_formats.h"
#include "devices/cpu/kernels/int8_blocks.h"
#include "devices/cpu/kernels/integer_formats.h"
#include "devices/cpu/kernels/matmul.h"

#include "devices/cpu/kernels/attend.h"
#include "devices/cpu/kernels/f32_attention.h"
#include "devices/cpu/kernels/head_norm.h"
#include "devices/cpu/kernels/int8_attention.h"

namespace dtrans::cpu::DTRANS_ISA {

template <class... Formats>
constexpr auto matmul_kernels() {
  decltype(KernelSet::matmul) kernels{};
  ((kernels[static_cast<std::size_t>(Formats::kDType)] = {prepare<typename Formats::Arithmetic>,
                                                          matmul<Formats>}),
   ...);
  return kernels;
}

inline constexpr KernelSet kKernels{
    .matmul = matmul_kernels<Int8, Int4, Half, BrainHalf, Float>(),
    .integer_head_norm = head_norm<Int8>,
    .float_head_norm = head_norm<Float>,
    .integer_attention = {Int8Attention::append, attend<Int8Attention>},
    .float_attention = {FloatAttention::append, attend<FloatAttention>},
    .add_product = add_product,
};

}  // namespace dtrans::cpu::DTRANS_ISA
