// The int8 arithmetic's functions of one or two values.
#pragma once

#include <array>

#include "numerics/tables.h"

namespace dtrans::numerics {

/// Both take a normal, positive x.
float reciprocal(float x);
float inverse_root(float x);

float activate(const Activation& activation, float x);

/// The rotary embedding of one pair of neighbouring outputs.
constexpr std::array<float, 2> turn(float first, float second, float cos, float sin) {
  return {first * cos - second * sin, second * cos + first * sin};
}

}  // namespace dtrans::numerics
