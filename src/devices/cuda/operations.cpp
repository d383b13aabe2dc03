#include "devices/cuda/operations.h"

#include <fmt/core.h>

#include "compiler/ir/describe.h"

namespace dtrans::cuda {
namespace {

using compiler::Operation;

int narrow(std::size_t count) { return static_cast<int>(count); }

struct Starter : OperationQueue {
  std::size_t index;

  [[nodiscard]] const Operation& operation() const { return program.operations[index]; }
  [[nodiscard]] const Place* places() const { return memory.inputs.data()->places.data(); }

  [[nodiscard]] RowBuffer buffer(compiler::BufferId id, std::size_t first = 0) const {
    return {memory.buffers[id].data() + first, narrow(program.buffers[id].width)};
  }

  [[nodiscard]] RopeWork rope_work(const std::optional<compiler::Rope>& rope) const {
    if (!rope) return {};
    const compiler::RopeTable& table = program.rope_tables[rope->table];
    return {places(), image.at<float>(table.angles), narrow(rope->values), narrow(table.head_size)};
  }

  [[nodiscard]] RecurrentWork recurrent_work() const {
    return {
        .rows = shape.rows,
        .rows_share_slots = shape.rows_share_slots,
        .tables = image.tables(),
        .places = places(),
        .source = buffer(operation().source),
        .result = buffer(operation().result),
        .states = {reinterpret_cast<float*>(memory.states.data() + sizes.operation_starts[index]),
                   narrow(sizes.state * sizeof(Quad) / sizeof(float))}};
  }

  cudaError_t operator()(const compiler::Matmul& it) const {
    const bool is_head = program.is_head(operation());
    MatmulWork work{
        .rows = is_head ? shape.wanted : shape.rows,
        .blocks = narrow(numerics::blocks_in(it.inputs)),
        .outputs = narrow(it.own_outputs()),
        .epilogue = it.epilogue,
        .tables = image.tables(),
        .source = buffer(operation().source),
        .source_rows = is_head ? memory.inputs.data()->wanted.data() : nullptr,
        .gain = image.at<float>(it.gain()),
        .norm = it.prologue ? it.prologue->constants : numerics::Norm(),
        .operands = reinterpret_cast<Quad*>(memory.operands.data()),
        .roundings = memory.roundings.data(),
        .row_scales = memory.row_scales.data(),
        .weights = image.at<Quad>(it.weights),
        .scales = image.at<float>(it.scales),
        .bias = image.at<float>(it.bias),
        .result = buffer(operation().result),
        .rope = it.epilogue == compiler::Epilogue::rope ? rope_work(it.rope) : RopeWork(),
        .cap = it.cap,
    };
    if (const auto& experts = it.experts)
      work.experts = {buffer(experts->routes), narrow(experts->chosen), experts->is_down};
    return work.rows > 0 ? launch_matmul(program.whole_dtype(it), work, launch) : cudaSuccess;
  }

  cudaError_t operator()(const compiler::VectorOp& it) const {
    constexpr std::size_t kUsualGroup = 2048;
    const compiler::SecondOperand second = it.second.value_or(compiler::SecondOperand());
    return launch_vector(program.dtype,
                         {.rows = shape.rows,
                          .values = narrow(it.values),
                          .terms = narrow(it.terms),
                          .group = narrow(it.norm ? it.group : std::min(it.values, kUsualGroup)),
                          .tables = image.tables(),
                          .source = buffer(operation().source, it.first),
                          .gain = it.norm ? image.at<float>(it.norm->gain) : nullptr,
                          .norm = it.norm ? it.norm->constants : numerics::Norm(),
                          .rope = rope_work(it.rope),
                          .combine = second.combine,
                          .second = it.second ? buffer(second.buffer, second.first) : RowBuffer(),
                          .scale = image.at<float>(it.scale),
                          .result = buffer(operation().result, operation().first_result())},
                         launch);
  }

  cudaError_t operator()(const compiler::Attention& it) const {
    const compiler::KvCache& cache = program.kv_caches[it.cache];
    const bool slides = program.slides(cache);
    return launch_attend(
        program.dtype,
        {.rows = shape.rows,
         .heads = narrow(it.heads),
         .kv_heads = narrow(cache.kv_heads),
         .head_blocks = narrow(numerics::blocks_in(cache.head_size)),
         .window = narrow(cache.window),
         .appends = it.appends,
         .rows_share_slots = shape.rows_share_slots,
         .tables = image.tables(),
         .places = places(),
         .qkv = buffer(operation().source),
         .result = buffer(operation().result),
         .cache = (slides ? memory.states : memory.pages).data() + sizes.cache_starts[it.cache],
         .page_quads = narrow(slides ? sizes.state : sizes.page),
         .page_table = slides ? nullptr : memory.page_table.data(),
         .cache_blocks = narrow(slides ? program.ring_blocks(cache, sizes.rows)
                                       : numerics::blocks_in(program.context))},
        launch);
  }

  cudaError_t operator()(const compiler::Convolution& it) const {
    return launch_convolution(program.dtype,
                              {recurrent_work(), narrow(it.channels), narrow(it.taps),
                               image.at<float>(it.weights), image.at<float>(it.bias), it.has_silu},
                              launch);
  }

  cudaError_t operator()(const compiler::DeltaRule& it) const {
    return launch_delta_rule(program.dtype, {recurrent_work(), it, image.at<float>(it.rates)},
                             launch);
  }

  cudaError_t operator()(const compiler::Route& it) const {
    return launch_route(program.dtype,
                        {shape.rows, narrow(it.experts), narrow(it.chosen), it.renormalises,
                         image.tables(), buffer(operation().source), buffer(operation().result)},
                        launch);
  }
};

}  // namespace

void require_kernels(const compiler::Program& program) {
  for (const Operation& operation : program.operations) {
    const compiler::Matmul* const it = operation.matmul();
    if (it != nullptr && it->experts &&
        compiler::bytes_of(compiler::operand_dtype(program.dtype), it->inputs) >
            kMostFusedQuads * sizeof(Quad))
      compiler::refuse(program, operation, "the cuda device");
  }
}

void OperationQueue::add(std::size_t index) const {
  const Operation& operation = program.operations[index];
  const cudaError_t error = std::visit(Starter{*this, index}, operation.kind);
  if (error != cudaSuccess)
    check(error, fmt::format("start {}", compiler::operation_name(operation)));
}

}  // namespace dtrans::cuda
