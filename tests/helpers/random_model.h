// Seeded shapes and programs for tests.
#pragma once

#include <vector>

#include "compiler/ir/program.h"
#include "engine/device.h"
#include "formats/model/random_model.h"

namespace dtrans::test {

using engine::Wants;
using model::Random;
using model::random_model;

/// Either family, with sizes that divide nothing.
model::Shape awkward_shape(Random& random);

/// Three layers, each with heads, RoPE and a feed-forward of its own. The middle one has QK norm.
model::Spec mixed_spec(Random& random);

/// Up to four layers with any of the newer families' features, in any mixture.
model::Spec modern_spec(Random& random);

inline Wants all_if(bool wants_logits) { return wants_logits ? Wants::all : Wants::nothing; }

/// In any dtype. int4 is not calibrated, which only its accuracy needs.
compiler::Program quick_program(const model::Model& model, DType dtype, std::size_t threads = 1);

/// In int4, with a budget of bits that gives the bands different widths.
compiler::Program mixed_program(const model::Model& model);

/// Steps `tokens` through slot 0, `cut` at a time, and returns all their logits end to end.
std::vector<float> all_logits(engine::Device& device, const std::vector<Token>& tokens,
                              std::size_t cut);

}  // namespace dtrans::test
