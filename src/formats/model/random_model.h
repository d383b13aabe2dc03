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

/// The sizes of a model whose layers are all alike: a Llama, unless `is_gpt2`.
struct Shape {
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t hidden = 0;
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::size_t vocabulary = 0;
  std::size_t context = 0;
  bool qkv_bias = false;
  bool is_gpt2 = false;

  [[nodiscard]] Spec spec() const;
};

/// Some channels are a hundred times the rest, as in real models.
Model random_model(const Spec& spec, Random& random, float scale = 0.2F);

inline Model random_model(const Shape& shape, Random& random, float scale = 0.2F) {
  return random_model(shape.spec(), random, scale);
}

}  // namespace dtrans::model
