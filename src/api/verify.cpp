#include "dtrans/verify.h"

#include "api/internals.h"
#include "base/support/fail.h"
#include "compiler/ir/stages.h"
#include "devices/open/open_device.h"
#include "engine/compare.h"
#include "fpga/backend/memory_map.h"

namespace dtrans {
namespace {

bool has_room_for_traces(const compiler::Program& program, const SessionOptions& options) {
  if (!is_card(options.device)) return true;
  // A trace's copy of an instruction waits for all before it, which an `all_gather` does not allow.
  if (options.accelerator.tensor_cards != 1) return false;
  const backend::Hardware hardware = backend::load_hardware(options.accelerator);
  try {
    for (const compiler::Program& stage : compiler::split_into_stages(program, options.cards))
      backend::map_memory(stage, hardware, {.traces = true});
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::limit) throw;
    return false;
  }
}

}  // namespace

Verification verify(const Model& model, std::span<const Token> prompt, std::size_t new_tokens,
                    const SessionOptions& options) {
  const compiler::Program& program = Internals::of(model).program;
  if (!is_integer(program.dtype)) {
    fail(ErrorKind::invalid_argument,
         "only int8 and int4 are the same on every device, so {} cannot be verified",
         name_of(program.dtype));
  }
  const cpu::Options specification{Kernels::reference, 1};
  engine::Sequence trusted(program, cpu::make_device(program, options.device == Device::cpu
                                                                  ? specification
                                                                  : devices::cpu_options(options)));
  engine::require_feedable(program, 0, prompt);
  const bool traces = has_room_for_traces(program, options);
  engine::Sequence tested(program, devices::open_device(program, options, {.traces = traces}));
  engine::Sequence reference(program, cpu::make_device(program, specification));
  return engine::compare(program, {tested, trusted, traces ? &reference : nullptr}, prompt,
                         new_tokens, options.monitor);
}

}  // namespace dtrans
