// What runs a Program. A prompt, one new token and several requests that share a pass over the
// weights are all the same call: a step of rows. The Engine decides what the rows are.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "compiler/ir/describe.h"
#include "compiler/ir/program.h"
#include "dtrans/types.h"

namespace dtrans::engine {

/// How much of a row's logits its request needs.
enum class Wants : std::uint8_t { nothing, top_k, all };

struct Row {
  std::size_t slot = 0;  ///< Which sequence's KV cache.
  std::size_t position = 0;
  Token token = 0;
  Wants wants = Wants::nothing;
  std::uint16_t top_k = 0;          ///< For Wants::top_k.
  const float* residual = nullptr;  ///< From the stage before, if the program takes no tokens.

  [[nodiscard]] bool wants_logits() const { return wants != Wants::nothing; }
};

/// The row, set to ask for as few logits as include its largest `candidates`.
Row wanting(Row row, std::size_t candidates, std::size_t vocabulary);

/// A device may give all the logits to a row that wanted only the largest.
struct RowLogits {
  std::span<const float> values;
  /// Their tokens, from the likeliest down. Empty if `values` has every token's, in order.
  std::span<const Token> tokens = {};
};

/// One for each row that wanted any, in order. From a program without a head, every row's residual
/// stream.
using Logits = std::vector<RowLogits>;

/// Some of what an operation made for one row, before it is quantised.
struct Outputs {
  std::size_t operation;  ///< Its index in the program, or compiler::kEmbedding.
  std::size_t position;
  std::size_t first_index;
  std::span<const float> values;
};
using Observer = std::function<void(const Outputs&)>;

/// What else a device can do is in the interfaces of page_table.h, cycle_counter.h and health.h,
/// which `dynamic_cast` finds.
class Device {
 public:
  virtual ~Device() = default;

  /// The most rows that one step takes.
  [[nodiscard]] virtual std::size_t pass_rows() const = 0;

  /// The most rows of a single prompt, if only its last wants logits. A pipeline takes more than a
  /// pass of them, so that each of its stages has a tile to work on.
  [[nodiscard]] virtual std::size_t prompt_rows() const { return pass_rows(); }

  /// About how many rows a step takes in the time of one, since it must read the weights anyway.
  [[nodiscard]] virtual std::size_t free_rows() const { return 1; }

  /// For a program with state: how many of a slot's last rows, if they and the one before wanted
  /// logits, the next step may replace.
  [[nodiscard]] virtual std::size_t max_rollback() const { return 0; }

  /// A slot's rows count up from a position whose predecessors have all been stepped; stepping a
  /// position again replaces it. If the program has state, they go on from the last, or from 0. The
  /// result lasts until the next step. An `observer` is shown the outputs of every operation but
  /// the head.
  Logits step(std::span<const Row> rows, const Monitor& monitor, const Observer& observer = {}) {
    return run(rows, monitor, observer);
  }

 private:
  virtual Logits run(std::span<const Row> rows, const Monitor& monitor,
                     const Observer& observer) = 0;
};

/// A step, which throws rather than return what came from weights whose file has changed.
Logits step_intact(const compiler::Program& program, Device& device, std::span<const Row> rows,
                   const Monitor& monitor, const Observer& observer = {});

/// Throws unless every row's slot is one of the first `slots`.
void require_slots(std::span<const Row> rows, std::size_t slots);

/// Fills the program's width of `residual` with what the row's first layer takes.
void start_row(const compiler::Program& program, const Row& row, std::span<float> residual);

/// For a program with a `layer_embedding`, fills its buffer.
void start_layer_inputs(const compiler::Program& program, const Row& row, float* inputs);

}  // namespace dtrans::engine
