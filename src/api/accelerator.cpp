#include "dtrans/accelerator.h"

#include "api/devices.h"
#include "api/source.h"
#include "base/support/fail.h"
#include "compiler/ir/stages.h"
#include "fpga/backend/encoding.h"
#include "fpga/backend/released_names.h"
#include "fpga/backend/schedule.h"
#include "fpga/backend/sources.h"
#include "fpga/packaging/package.h"

namespace dtrans {

CardInfo inspect_card(const std::string& model, const LoadOptions& load,
                      const AcceleratorOptions& accelerator, std::size_t prompt_tokens) {
  require_fusion(accelerator);
  const backend::Hardware hardware = backend::load_hardware(accelerator.hardware);
  const std::vector<compiler::Program> stages =
      compiler::share_out(open_source(model, load.monitor)->plan(load), load.cards);
  std::size_t lines = 0;
  for (const compiler::Program& stage : stages)
    lines = std::max(lines, backend::map_memory(stage, hardware).lines);
  const compiler::Program& program = stages.front();
  const backend::MemoryMap map = backend::map_memory(program, hardware);
  if (prompt_tokens == 0 || prompt_tokens > program.context) {
    fail(ErrorKind::invalid_argument, "a prompt has from 1 to {} tokens, not {}", program.context,
         prompt_tokens);
  }

  const backend::Target target{program, hardware, map, accelerator.without};
  std::vector<engine::Row> rows(equal_share(prompt_tokens, target.pass_rows()));
  for (std::size_t index = 0; index < rows.size(); ++index)
    rows[index] = {.position = index, .wants_logits = index + 1 == prompt_tokens};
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

std::vector<std::string> board_names() { return backend::built_in_boards(); }

void require_hardware(const std::string& hardware) { backend::load_hardware(hardware); }

void export_core(const std::string& hardware, const std::filesystem::path& folder) {
  backend::write_files(packaging::package(backend::load_hardware(hardware)), folder);
}

}  // namespace dtrans
