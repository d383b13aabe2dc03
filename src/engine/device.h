// What runs a Program. A prompt, one new token and several requests that share a pass over the
// weights are all the same call. Tokenizing, sampling and stopping sit above it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "compiler/ir/program.h"
#include "dtrans/accelerator.h"
#include "dtrans/types.h"

namespace dtrans::engine {

struct Row {
  std::size_t slot = 0;  ///< Which sequence's KV cache.
  std::size_t position = 0;
  Token token = 0;
  bool wants_logits = false;
  const float* residual = nullptr;  ///< From the card before, if the program takes no tokens.
};

/// Throws unless every row's slot is one of the first `slots`.
void require_slots(std::span<const Row> rows, std::size_t slots);

/// Fills the program's width of `residual` with what the row's first layer takes.
void start_row(const compiler::Program& program, const Row& row, std::span<float> residual);

/// One span of the vocabulary's size for each row that wanted logits, in order. From a program
/// without a head, every row's residual stream.
using Logits = std::vector<std::span<const float>>;

/// Some of what an operation made for one row, before it is quantised.
struct Outputs {
  std::size_t operation;  ///< Its index in the program, or compiler::kEmbedding.
  std::size_t position;
  std::size_t first_index;
  std::span<const float> values;
};
using Observer = std::function<void(const Outputs&)>;

class Device {
 public:
  virtual ~Device() = default;

  /// The most rows that one step takes.
  [[nodiscard]] virtual std::size_t pass_rows() const = 0;

  /// A slot's rows count up from a position whose predecessors have all been stepped; stepping a
  /// position again replaces it. The result lasts until the next step.
  virtual Logits step(std::span<const Row> rows, const Monitor& monitor) = 0;

  /// A step that shows the outputs of every operation but the head.
  virtual Logits trace(std::span<const Row> rows, const Monitor& monitor,
                       const Observer& shown) = 0;

  /// Of the weights in the device's own memory. `check_piece` throws if one has changed.
  [[nodiscard]] virtual std::size_t weight_pieces() const { return 0; }
  virtual void check_piece(std::size_t /*index*/) {}

  /// Faults to inject. Each says whether this device can have it.
  virtual bool flip_weight(std::uint64_t /*random_bits*/) { return false; }
  virtual bool fail_reads() { return false; }

  [[nodiscard]] virtual std::optional<BoardHealth> health() const { return std::nullopt; }

  /// Of all steps so far, on an accelerator.
  [[nodiscard]] virtual Cycles cycles() const { return {}; }

  /// Takes what `cycles` gave before a prompt and after it.
  [[nodiscard]] virtual std::optional<AcceleratorReport> report_since(
      const Cycles& /*start*/, const Cycles& /*prefilled*/) const {
    return std::nullopt;
  }
};

}  // namespace dtrans::engine
