// Pipeline parallelism in one process: the stages of a model, each on its own device, as one
// device.
#pragma once

#include <memory>

#include "engine/device.h"

namespace dtrans::engine {

using OpenStage =
    std::function<std::unique_ptr<Device>(const compiler::Program& stage, std::size_t index)>;

/// Stages that are cards work on a prompt's tiles at once. Any others run one after another.
std::unique_ptr<Device> make_pipeline(const compiler::Program& whole, std::size_t cards,
                                      const OpenStage& open);

/// The rows in each tile of a prompt that has `stages` cards to itself. Short tiles fill and drain
/// the pipeline sooner, but one of a few times `free_rows` would wait for its weights.
std::size_t tile_rows(std::size_t rows, std::size_t stages, std::size_t pass_rows,
                      std::size_t free_rows);

/// What one stage takes for all of a prompt's tiles, and for the last of them.
struct StageTime {
  double all = 0;
  double last = 0;
};

/// How much sooner the prompt ends than if the stages ran one after another. The first tile must
/// reach the slowest stage, and the last must go on from there.
double overlap_of(std::span<const StageTime> stages, double tiles);

}  // namespace dtrans::engine
