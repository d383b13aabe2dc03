// Holds a GPU, real or emulated, to the CPU.
#pragma once

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "devices/cpu/cpu_device.h"
#include "devices/cuda/cuda_device.h"
#include "helpers/random_model.h"

namespace dtrans::test {

/// The tolerance, as a share of the largest logit. In bf16, a last bit of difference can round an
/// input the other way.
inline float tolerance_of(DType dtype) {
  if (is_integer(dtype)) return 0;
  return dtype == DType::bf16 ? 2e-2F : 1e-4F;
}

inline void expect_close(std::span<const float> found, std::span<const float> expected,
                         float tolerance) {
  ASSERT_EQ(found.size(), expected.size());
  float largest = 0;
  for (const float logit : expected) largest = std::max(largest, std::fabs(logit));
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (tolerance == 0) {
      ASSERT_EQ(std::bit_cast<std::uint32_t>(found[i]), std::bit_cast<std::uint32_t>(expected[i]))
          << i;
    }
    ASSERT_NEAR(found[i], expected[i], tolerance * largest) << i;
  }
}

/// Steps both through passes of these lengths, mostly in the first of three sequences.
inline void expect_agreement(const compiler::Program& program, Random& random,
                             const std::vector<std::size_t>& passes) {
  constexpr std::size_t kSlots = 3;
  const auto gpu = cuda::make_device(program, {.slots = kSlots, .threads = 2});
  const auto cpu = cpu::make_device(program, {Kernels::automatic, 1, kSlots});
  std::array<std::size_t, kSlots> positions{};
  for (const std::size_t length : passes) {
    std::vector<engine::Row> rows;
    for (const Token token :
         random.tokens(std::min(length, gpu->pass_rows()), program.vocabulary)) {
      const std::size_t slot = random.from(0, 15) == 0 ? random.from(0, kSlots - 1) : 0;
      if (positions[slot] == program.context)
        positions[slot] = program.has_state() ? 0 : random.from(0, program.context - 1);
      const bool wants_logits = length == 1 || random.from(0, 2) == 0;
      // A pass may not hold one position twice.
      if (std::ranges::none_of(rows, [&](const auto& it) {
            return it.slot == slot && it.position >= positions[slot];
          }))
        rows.push_back({slot, positions[slot]++, token, all_if(wants_logits)});
    }
    const engine::Logits found = gpu->step(rows, {});
    const engine::Logits expected = cpu->step(rows, {});
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t row = 0; row < found.size(); ++row)
      ASSERT_NO_FATAL_FAILURE(
          expect_close(found[row].values, expected[row].values, tolerance_of(program.dtype)))
          << "up to position " << positions[0];
  }
}

}  // namespace dtrans::test
