// Pipeline parallelism in one process: the stages of a model, each on its own device, as one
// device.
#pragma once

#include <memory>

#include "engine/device.h"

namespace dtrans::engine {

using OpenStage =
    std::function<std::unique_ptr<Device>(const compiler::Program& stage, std::size_t index)>;

/// One pass at a time, so one card works while the others wait.
std::unique_ptr<Device> make_pipeline(const compiler::Program& whole, std::size_t cards,
                                      const OpenStage& open);

}  // namespace dtrans::engine
