#include "compiler/quantiser/calibration.h"

#include <algorithm>
#include <cmath>

#include "base/support/counting.h"
#include "base/support/fail.h"
#include "devices/cpu/cpu_device.h"
#include "engine/engine.h"

namespace dtrans::quantiser {
namespace {

using compiler::Matmul;
using compiler::Program;
using numerics::kBlock;

constexpr std::size_t kMostSequences = 64;

// One matrix's inputs, as the arithmetic sees them, until there are 64 tokens to add at once.
class Collector {
 public:
  Collector(const Program& program, const Matmul& matmul)
      : gain_(program.at<float>(matmul.gain())),
        samples_(matmul.inputs / kBlock),
        moments_(matmul.inputs / kBlock) {}

  // Experts share their moments. Each of those chosen may have inputs of its own.
  void add(std::span<const float> inputs, const Workers& workers) {
    const std::size_t width = samples_.size() * kBlock;
    for (; inputs.size() >= width; inputs = inputs.subspan(width)) add_row(inputs, workers);
  }

  Triangles take() { return std::move(moments_); }

 private:
  void add_row(std::span<const float> inputs, const Workers& workers) {
    for (std::size_t block = 0; block < samples_.size(); ++block)
      std::ranges::copy(numerics::block_of(inputs, block), samples_[block].rows[held_].begin());
    if (++held_ < kBlock) return;
    held_ = 0;
    workers.pool.for_each(kBlock, [&](std::size_t token) { prepare(token); });
    add_moments(samples_, moments_, workers);
  }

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
    if (const Matmul* matmul = program.operations[index].matmul())
      collectors.try_emplace(index, program, *matmul);
  }
  return collectors;
}

// For each matmul, the operation that last wrote its source, and then its own index.
std::multimap<std::size_t, std::size_t> matmuls_by_producer(const Program& program) {
  std::multimap<std::size_t, std::size_t> matmuls;
  std::vector<std::size_t> producers(program.buffers.size(), compiler::kEmbedding);
  for (std::size_t index = 0; const compiler::Operation& operation : program.operations) {
    if (operation.matmul() != nullptr) matmuls.emplace(producers[operation.source], index);
    producers[operation.result] = index++;
  }
  return matmuls;
}

// The sequences that the model writes start from tokens spread over the vocabulary. All share
// every step.
std::vector<std::vector<Token>> write_text(const Program& program, std::size_t count,
                                           std::span<const Token> own_text, engine::Device& device,
                                           const engine::Observer& observer,
                                           const Monitor& monitor) {
  engine::Engine engine(program, device, {.batch_size = count});
  for (std::size_t index = 0; index < count; ++index) {
    const std::span own = own_text.first(std::min(own_text.size(), program.context));
    own_text = own_text.subspan(own.size());
    std::vector<Token> start(own.begin(), own.end());
    if (start.empty())
      start = {static_cast<Token>((2 * index + 1) * program.vocabulary / (2 * count))};
    // The head's inputs are seen only in rows that want logits.
    engine.submit(
        {.id = index,
         .tokens = start,
         .prompt_tokens = start.size(),
         .max_tokens = program.context,
         .sampling = {.temperature = 1, .seed = index}},
        {.on_logits = [](std::size_t /*position*/, std::span<const float> /*logits*/) {}});
  }
  std::vector<std::vector<Token>> sequences(count);
  for (std::size_t done = 0; !engine.is_idle();) {
    engine::StepResult step = engine.step(monitor, observer);
    for (engine::Job& job : step.ended) sequences[job.id] = std::move(job.tokens);
    done += step.rows;
    report(monitor,
           {"calibrating for int4", done, program.context * count, Progress::Unit::tokens});
  }
  return sequences;
}

}  // namespace

Calibration calibrate(const Program& int8, const Sample& sample, Kernels kernels, ThreadPool& pool,
                      const Monitor& monitor) {
  Program program = int8;
  program.context = std::min({program.context, sample.length, sample.tokens});
  const Workers workers{pool, cpu::add_product_kernel(kernels)};
  std::map<std::size_t, Collector> collectors = collectors_for(program);
  const auto matmuls = matmuls_by_producer(program);
  const engine::Observer collect = [&](const engine::Outputs& outputs) {
    for (auto [at, end] = matmuls.equal_range(outputs.operation); at != end; ++at)
      collectors.at(at->second).add(outputs.values, workers);
  };

  Calibration result;
  if (sample.tokens > 0) {
    const std::size_t count = std::min(divide_up(sample.tokens, program.context), kMostSequences);
    result.sequences =
        write_text(program, count, sample.own_text,
                   *cpu::make_device(program, {kernels, pool.size(), count}), collect, monitor);
  }
  for (auto& [index, collector] : collectors) result.moments.emplace(index, collector.take());
  return result;
}

}  // namespace dtrans::quantiser
