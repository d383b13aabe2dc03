// From SessionOptions to a device.
#pragma once

#include <memory>

#include "compiler/ir/program.h"
#include "devices/cpu/cpu_device.h"
#include "dtrans/session.h"

namespace dtrans {

void require_fusion(const AcceleratorOptions& options);

cpu::Options cpu_options(const SessionOptions& options);

struct Room {
  std::size_t slots = 1;
  bool traces = false;          ///< Whether a card can show every operation's outputs.
  const File* cache = nullptr;  ///< As in cpu::Options.
};

std::unique_ptr<engine::Device> open_device(const compiler::Program& program,
                                            const SessionOptions& options, const Room& room = {});

}  // namespace dtrans
