// `--kernels reference`: the scalar specification of numerics/, run over a whole program one row
// at a time. It shares no code with the vector device, which is tested against it.
#pragma once

#include <memory>

#include "compiler/ir/program.h"
#include "engine/device.h"

namespace dtrans::cpu {

std::unique_ptr<engine::Device> make_reference_device(const compiler::Program& program);

}  // namespace dtrans::cpu
