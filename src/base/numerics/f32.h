// What the f32 dtype computes, as plainly as it can be said. Unlike the int8 arithmetic this is
// not bit-exact: kernels order their sums differently, and fuse multiply and add where they can.
#pragma once

#include <span>
#include <vector>

#include "base/numerics/norm.h"
#include "base/numerics/tables.h"

namespace dtrans::numerics::f32 {

using Head = std::vector<float>;

float dot(std::span<const float> left, std::span<const float> right);
float norm_factor(std::span<const float> row, const Norm& norm);
float sigmoid(const Activation& activation, float x);
float activate(const Activation& activation, float x);
float erf_gelu(float x);
std::vector<float> attend(const Head& query, std::span<const Head> keys,
                          std::span<const Head> values, std::size_t first = 0);

}  // namespace dtrans::numerics::f32
