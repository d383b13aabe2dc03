#include "compiler/quantiser/calibration.h"

#include <algorithm>
#include <cmath>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "devices/cpu/cpu_device.h"
#include "dtrans/sampling.h"

namespace dtrans::quantiser {
namespace {

using compiler::Linear;
using compiler::Program;
using numerics::kBlock;

constexpr std::size_t kMostSequences = 64;

// One matrix's inputs, as the arithmetic sees them, until there are 64 tokens to add at once.
class Collector {
 public:
  Collector(const Program& program, const Linear& linear)
      : gain_(program.at<float>(linear.gain)),
        samples_(linear.inputs / kBlock),
        moments_(linear.inputs / kBlock) {}

  void add(std::span<const float> inputs, const Workers& workers) {
    for (std::size_t block = 0; block < samples_.size(); ++block)
      std::ranges::copy(numerics::block_of(inputs, block), samples_[block].rows[held_].begin());
    if (++held_ < kBlock) return;
    held_ = 0;
    workers.pool.for_each(kBlock, [&](std::size_t token) { prepare(token); });
    add_moments(samples_, moments_, workers);
  }

  Triangles take() { return std::move(moments_); }

 private:
  // Every token counts alike; otherwise the first, which is huge in most models, would be all.
  void prepare(std::size_t token) {
    std::array<double, kBlock> squares{};
    for (std::size_t block = 0; block < samples_.size(); ++block) {
      FloatTile::Row& row = samples_[block].rows[token];
      for (std::size_t i = 0; i < kBlock; ++i) {
        const float value = gain_ != nullptr ? row[i] * gain_[block * kBlock + i] : row[i];
        row[i] = std::min(std::max(value, -numerics::kLargestInput), numerics::kLargestInput);
        squares[i] += static_cast<double>(row[i]) * row[i];
      }
    }
    double sum = numerics::kLeastConstant;
    for (const double square : squares) sum += square;
    const auto factor = static_cast<float>(1 / std::sqrt(sum));
    for (FloatTile& tile : samples_) {
      for (float& value : tile.rows[token]) value *= factor;
      numerics::rotate(std::span(tile.rows[token]));
    }
  }

  const float* gain_;
  std::vector<FloatTile> samples_;
  std::size_t held_ = 0;
  Triangles moments_;
};

std::map<std::size_t, Collector> collectors_for(const Program& program) {
  std::map<std::size_t, Collector> collectors;
  for (std::size_t index = 0; index < program.operations.size(); ++index) {
    if (const auto* linear = std::get_if<Linear>(&program.operations[index]))
      collectors.try_emplace(index, program, *linear);
  }
  return collectors;
}

}  // namespace

std::map<std::size_t, Triangles> calibrate(const Program& int8, std::size_t tokens, Kernels kernels,
                                           ThreadPool& pool, const Monitor& monitor) {
  Program program = int8;
  program.context = std::min({program.context, kLongestSample, tokens});
  const Workers workers{pool, cpu::add_product_kernel(kernels)};
  std::map<std::size_t, Collector> collectors = collectors_for(program);
  const engine::Observer collect = [&](const engine::Outputs& outputs) {
    const auto next = collectors.find(outputs.operation + 1);  // The embedding's wraps round to 0.
    if (next != collectors.end()) next->second.add(outputs.values, workers);
  };

  if (tokens > 0) {
    std::vector<engine::Row> rows(std::min(divide_up(tokens, program.context), kMostSequences));
    for (std::size_t slot = 0; slot < rows.size(); ++slot) {
      const std::size_t first = (2 * slot + 1) * program.vocabulary / (2 * rows.size());
      rows[slot] = {slot, 0, static_cast<Token>(first), true};
    }
    const auto device = cpu::make_device(program, {kernels, pool.size(), rows.size()});
    for (std::size_t position = 1; position <= program.context; ++position) {
      throw_if_cancelled(monitor);
      const engine::Logits logits = device->trace(rows, monitor, collect);
      pool.for_each(rows.size(), [&](std::size_t slot) {
        rows[slot].position = position;
        rows[slot].token = sample(logits[slot], {.temperature = 1, .seed = slot}, position);
      });
      report(monitor, {"calibrating for int4", position * rows.size(),
                       program.context * rows.size(), Progress::Unit::tokens});
    }
  }
  std::map<std::size_t, Triangles> moments;
  for (auto& [index, collector] : collectors) moments.emplace(index, collector.take());
  return moments;
}

}  // namespace dtrans::quantiser
