#include "engine/device.h"

#include <algorithm>

#include "base/support/fail.h"
#include "compiler/ir/embed.h"
#include "engine/top_logits.h"

namespace dtrans::engine {

Row wanting(Row row, std::size_t candidates, std::size_t vocabulary) {
  const bool are_few = candidates <= kMostTopLogits && candidates < vocabulary;
  row.wants = are_few ? Wants::top_k : Wants::all;
  row.top_k = are_few ? static_cast<std::uint16_t>(candidates) : 0;
  return row;
}

// The first check spares the process a SIGBUS if the file was cut short since the last step.
Logits step_intact(const compiler::Program& program, Device& device, std::span<const Row> rows,
                   const Monitor& monitor, const Observer& observer) {
  program.data.require_intact();
  Logits logits = device.step(rows, monitor, observer);
  program.data.require_intact();
  return logits;
}

void require_slots(std::span<const Row> rows, std::size_t slots) {
  for (const Row& row : rows) {
    if (row.slot >= slots)
      fail(ErrorKind::limit, "the device has {} sequence slots, so no slot {}", slots, row.slot);
  }
}

void start_row(const compiler::Program& program, const Row& row, std::span<float> residual) {
  if (program.takes_tokens) {
    compiler::embed(program, program.embedding, row.token, row.position, residual);
  } else {
    std::copy_n(row.residual, program.width(), residual.begin());
  }
}

void start_layer_inputs(const compiler::Program& program, const Row& row, float* inputs) {
  if (const auto& it = program.layer_embedding)
    compiler::embed(program, *it, row.token, 0, {inputs, program.buffers[it->buffer].width});
}

}  // namespace dtrans::engine
