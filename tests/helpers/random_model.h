// Seeded models of any shape, the same on every machine.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "compiler/program.h"
#include "model/model.h"
#include "runtime/device.h"

namespace dtrans::test {

/// The standard distributions differ between libraries; the generator does not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(seed) {}

  std::size_t from(std::size_t least, std::size_t most) {
    return least + bits_() % (most - least + 1);
  }
  /// In [-1, 1).
  float signed_unit() { return static_cast<float>(bits_() >> 40) * 0x1p-23F - 1; }
  std::vector<float> floats(std::size_t count, float scale = 1);
  std::vector<Token> tokens(std::size_t count, std::size_t vocabulary);

 private:
  std::mt19937_64 bits_;
};

/// Either family, with sizes that divide nothing.
model::Shape awkward_shape(Random& random);

/// Some channels are a hundred times the rest, as in real models.
model::Model random_model(const model::Shape& shape, Random& random, float scale = 0.2F);

/// In any dtype. int4 is not calibrated, which only its accuracy needs.
compiler::Program quick_program(const model::Model& model, DType dtype, std::size_t threads = 1);

/// Steps `tokens` through slot 0, `cut` at a time, and returns all their logits end to end.
std::vector<float> all_logits(runtime::Device& device, const std::vector<Token>& tokens,
                              std::size_t cut);

}  // namespace dtrans::test
