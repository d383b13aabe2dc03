// The `cpu` device.
#pragma once

#include <memory>

#include "compiler/ir/program.h"
#include "devices/cpu/kernel_set.h"
#include "engine/device.h"

namespace dtrans::cpu {

struct Options {
  Kernels kernels = Kernels::automatic;
  std::size_t threads = 0;
  std::size_t slots = 1;
  std::size_t pages = 0;  ///< Pages of KV memory. With 0, every slot can hold a whole context.
  /// Holds the KV cache, so that another process can go on from it. Not for `reference`.
  const File* cache = nullptr;
  std::size_t checkpoints = 0;  ///< Spare copies of a sequence's state.
};

bool is_available(Kernels kernels);

/// Settles `automatic`, and throws if this processor cannot run what is asked for.
Kernels choose_kernels(Kernels asked);

/// `program` must outlive the device, which reads its weights in place.
std::unique_ptr<engine::Device> make_device(const compiler::Program& program,
                                            const Options& options);

AddProduct add_product_kernel(Kernels kernels);

}  // namespace dtrans::cpu
