#include "devices/card/known_answer.h"

#include <bit>

#include "base/support/fail.h"
#include "compiler/lowering/compile.h"
#include "compiler/quantiser/int4.h"
#include "devices/card/card_device.h"
#include "devices/cpu/cpu_device.h"
#include "formats/model/random_model.h"

namespace dtrans::card {
namespace {

using numerics::kBlock;

// Any core holds it, and each lane writes a block of its logits.
model::Shape smallest_shape(const backend::Hardware& hardware) {
  model::Shape shape;
  shape.layers = shape.heads = shape.kv_heads = 1;
  shape.width = shape.hidden = shape.head_size = shape.context = kBlock;
  shape.vocabulary = kBlock * hardware.lanes;
  return shape;
}

void compare(const compiler::Program& program, engine::Device& card, std::span<const Token> tokens,
             const Monitor& monitor) {
  std::vector<engine::Row> rows;
  for (const Token token : tokens) rows.push_back({0, rows.size(), token, engine::Wants::all});
  const auto specification = cpu::make_device(program, {Kernels::reference, 1});
  const engine::Logits expected = specification->step(rows, monitor);
  const engine::Logits found = card.step(rows, monitor);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t i = 0; i < program.vocabulary; ++i) {
      if (std::bit_cast<std::uint32_t>(found[row].values[i]) ==
          std::bit_cast<std::uint32_t>(expected[row].values[i]))
        continue;
      fail(ErrorKind::device,
           "the card failed its known-answer test in {}: logit {} of row {} is {}, not {}; its "
           "bitstream may have missed timing, or its memory may be faulty",
           name_of(program.dtype), i, row, found[row].values[i], expected[row].values[i]);
    }
  }
}

}  // namespace

void run_known_answer_test(const backend::Hardware& hardware,
                           const std::shared_ptr<Transport>& transport, const Monitor& monitor) {
  model::Random random(1);
  model::Shape shape = smallest_shape(hardware);
  const model::Model llama = model::random_model(shape, random);
  shape.is_gpt2 = true;
  const model::Model gpt2 = model::random_model(shape, random);

  for (const compiler::Program& program :
       {compiler::compile(gpt2, DType::int8, 0, 1),
        quantiser::compile_int4(llama, {.threads = 1, .tokens = 0})}) {
    const auto card = make_device(program, {hardware, backend::map_memory(program, hardware)},
                                  transport, {.cancel = monitor.cancel, .pulses = monitor.pulses});
    compare(program, *card, random.tokens(hardware.token_rows, program.vocabulary), monitor);
  }
}

}  // namespace dtrans::card
