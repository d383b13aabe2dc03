// The `cuda` device. It has run only in the tests' emulator; see docs/gpu.md.
#pragma once

#include <memory>

#include "compiler/ir/program.h"
#include "engine/device.h"

namespace dtrans::cuda {

struct Options {
  std::size_t index = 0;
  std::size_t slots = 1;
  std::size_t threads = 0;  ///< CPU threads that convert the weights.
  std::size_t pages = 0;    ///< Pages of KV memory. With 0, every slot can hold a whole context.
  std::size_t checkpoints = 0;  ///< Spare copies of a sequence's state.
};

/// Throws, saying what is missing, unless that GPU can be used and has room. It needs no weights.
void require_gpu(const compiler::Program& planned, const Options& options);

/// `program` must outlive the device.
std::unique_ptr<engine::Device> make_device(const compiler::Program& program,
                                            const Options& options, const Monitor& monitor = {});

}  // namespace dtrans::cuda
