// Seeded models of any shape, the same on every machine.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "dtrans/types.h"
#include "formats/model/model.h"

namespace dtrans::model {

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

/// Some channels are a hundred times the rest, as in real models.
Model random_model(const Shape& shape, Random& random, float scale = 0.2F);

}  // namespace dtrans::model
