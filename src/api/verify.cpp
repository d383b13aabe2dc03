#include "dtrans/verify.h"

#include "api/internals.h"
#include "base/support/fail.h"
#include "devices/open/open_device.h"
#include "engine/compare.h"

namespace dtrans {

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
  engine::Sequence tested(program, devices::open_device(program, options, {.traces = true}));
  engine::Sequence reference(program, cpu::make_device(program, specification));
  return engine::compare(program, {tested, trusted, reference}, prompt, new_tokens,
                         options.monitor);
}

}  // namespace dtrans
