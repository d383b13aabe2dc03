#include "devices/card/bandwidth.h"

#include "compiler/lowering/compile.h"
#include "devices/card/contents.h"
#include "devices/card/counters.h"
#include "devices/card/known_answer.h"
#include "devices/card/ring.h"

namespace dtrans::card {

LinkRates measure_link(Transport& transport, std::size_t bytes) {
  std::vector<std::uint8_t> data(bytes, 0x5A);
  const double start = transport.seconds();
  transport.write_memory(0, 0, data);
  transport.read_register(isa::kVersionRegister);  // A write may return before it has landed.
  const double written = transport.seconds();
  transport.read_memory(0, 0, data);
  const auto size = static_cast<double>(bytes);
  return {size / (written - start), size / (transport.seconds() - written)};
}

// A small model's pass runs once as it is, and once with its head repeated. The difference is the
// time for those weights alone, and little has to be uploaded.
double measure_reads(const backend::Hardware& hardware, const std::shared_ptr<Transport>& transport,
                     const Monitor& monitor) {
  constexpr std::size_t kRepeats = 12;
  model::Shape shape = smallest_shape(hardware);
  shape.width = std::min<std::size_t>(hardware.max_width, 256);
  shape.vocabulary = 256 * hardware.lanes;
  model::Random random(1);
  const compiler::Program program =
      compiler::compile(model::random_model(shape, random), DType::int8, 0, 1);
  const backend::MemoryMap map = backend::map_memory(program, hardware);
  const backend::Target target{program, hardware, map};

  const std::size_t lines = map.lines + kRepeats;  // An instruction is less than a line.
  Card card(transport, hardware, {lines, map.program, map.lowered.norms});
  const auto write = std::bind_front(&Transport::write_memory, transport);
  const Monitor quiet{.cancel = monitor.cancel};
  write_weights(target, write, quiet);
  clear_working_memory(target, write, quiet);
  card.write_register(isa::row_position_register(0), 0);
  card.write_register(isa::row_token_register(0), 0);

  Counters counters(card);
  const auto cycles_of = [&](std::span<const isa::Instruction> instructions) {
    Launch launch{instructions};
    Ring({&card}, 0).run({&launch, 1}, monitor);
    return static_cast<double>(counters.take()[0].total);
  };
  std::vector instructions = backend::kept_programs(target).at(target.kept_line(isa::Sink::best));
  const double once = cycles_of(instructions);
  instructions.insert(instructions.end(), kRepeats, isa::Instruction(instructions.back()));
  const std::size_t bytes = map.lowered.streams.back().lines * backend::kLineBytes * hardware.lanes;
  return static_cast<double>(kRepeats * bytes) / (cycles_of(instructions) - once);
}

}  // namespace dtrans::card
