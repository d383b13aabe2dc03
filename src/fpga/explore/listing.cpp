#include "fpga/explore/listing.h"

#include "base/support/fail.h"
#include "compiler/ir/describe.h"
#include "compiler/ir/stages.h"
#include "fpga/backend/encoding.h"
#include "fpga/backend/released_names.h"
#include "fpga/backend/schedule.h"

namespace dtrans::design {

CardInfo list_card(const backend::Hardware& hardware, const compiler::Program& whole,
                   std::size_t cards, const AcceleratorOptions& options,
                   std::size_t prompt_tokens) {
  const std::vector<compiler::Program> stages =
      compiler::split_into_stages(whole, compiler::count_stages(cards, options.tensor_cards));
  std::size_t lines = 0;
  for (const compiler::Program& stage : stages) {
    for (const backend::MemoryMap& map : backend::map_ring(stage, hardware, options.tensor_cards))
      lines = std::max(lines, map.lines);
  }
  const compiler::Program& program = stages.front();
  const backend::MemoryMap map =
      backend::map_memory(program, hardware, {.place = {0, options.tensor_cards}});
  if (prompt_tokens == 0 || prompt_tokens > program.context) {
    fail(ErrorKind::invalid_argument, "a prompt has from 1 to {} tokens, not {}", program.context,
         prompt_tokens);
  }

  const backend::Target target{program, hardware, map, options.without};
  std::vector<engine::Row> rows(equal_share(prompt_tokens, target.pass_rows()));
  for (std::size_t index = 0; index < rows.size(); ++index) rows[index].position = index;
  if (rows.size() == prompt_tokens)
    rows.back() = engine::wanting(rows.back(), 1, program.vocabulary);
  const backend::Schedule schedule = backend::schedule(target, rows);

  CardInfo info{hardware.name,
                lines * backend::kLineBytes * hardware.lanes,
                hardware.lane_bytes() * hardware.lanes,
                {}};
  for (std::size_t index = 0; index < schedule.instructions.size(); ++index) {
    info.instructions.push_back(
        {compiler::operation_name(program, schedule.operations[index]),
         backend::with_released_names(backend::disassemble(schedule.instructions[index]))});
  }
  return info;
}

}  // namespace dtrans::design
