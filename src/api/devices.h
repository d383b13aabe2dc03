// From SessionOptions to a device.
#pragma once

#include <memory>

#include "compiler/program.h"
#include "devices/cpu/cpu_device.h"
#include "dtrans/session.h"

namespace dtrans {

cpu::Options cpu_options(const SessionOptions& options);

/// With `traces`, a card keeps room to show every operation's outputs.
std::unique_ptr<runtime::Device> open_device(const compiler::Program& program,
                                             const SessionOptions& options, bool traces = false);

}  // namespace dtrans
