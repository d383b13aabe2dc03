#include <algorithm>

#include "base/support/fail.h"
#include "compiler/ir/layout.h"
#include "compiler/lowering/compile.h"

namespace dtrans::compiler {
namespace {

using numerics::padded;

// Regions lie in the order in which they are read, so a token is one sweep through memory.
Region reserve(Program& program, std::size_t bytes) {
  const Region region{program.data_bytes, bytes};
  program.data_bytes += padded(bytes);
  return region;
}

struct LinearPlan {
  Role role;
  std::size_t inputs;
  std::size_t outputs;
  Finish finish;
  bool bias;
};

void add_linear(Program& program, std::size_t layer, const LinearPlan& plan) {
  const bool has_norm = plan.finish != Finish::add_residual;
  program.operations.emplace_back(Linear{
      .role = plan.role,
      .layer = layer,
      .inputs = plan.inputs,
      .outputs = plan.outputs,
      .finish = plan.finish,
      .gain = reserve(program, has_norm ? plan.inputs * sizeof(float) : 0),
      .scales = reserve(program, plan.outputs * sizeof(float)),
      .bias = reserve(program, plan.bias ? plan.outputs * sizeof(float) : 0),
      .weights = reserve(program, bytes_of(program.dtype, plan.outputs * plan.inputs)),
  });
}

void add_operations(Program& program, const model::Shape& shape) {
  // A LayerNorm's shift becomes a bias of the matrix after it.
  const bool shifted = shape.norm == model::NormKind::layer;
  const bool gated = shape.feed_forward == model::FeedForward::gated_silu;
  const std::size_t width = program.width;
  const std::size_t queries = program.heads * program.head_size;
  const std::size_t keys = program.kv_heads * program.head_size;
  for (std::size_t layer = 0; layer < shape.layers; ++layer) {
    add_linear(
        program, layer,
        {Role::qkv, width, queries + 2 * keys, Finish::split_heads, shape.qkv_bias || shifted});
    program.operations.emplace_back(Attend{layer});
    add_linear(program, layer,
               {Role::attention_output, queries, width, Finish::add_residual,
                shape.attention_output_bias});
    add_linear(program, layer,
               {Role::up, width, program.hidden * (gated ? 2 : 1),
                gated ? Finish::gated_silu : Finish::gelu, shape.feed_forward_bias || shifted});
    add_linear(program, layer,
               {Role::down, program.hidden, width, Finish::add_residual, shape.feed_forward_bias});
  }
  add_linear(program, shape.layers,
             {Role::head, width, padded(shape.vocabulary), Finish::logits, shifted});
}

void add_tables(Program& program, const model::Shape& shape) {
  const bool is_quantised = is_integer(program.dtype);
  const Region head = std::get<Linear>(program.operations.back()).weights;
  Embedding& embedding = program.embedding;
  embedding.shares_head = shape.tied_head && !is_quantised;
  embedding.centred_width = shape.norm == model::NormKind::layer ? shape.width : 0;
  const std::size_t table_bytes = bytes_of(is_quantised ? DType::int8 : program.dtype,
                                           padded(shape.vocabulary) * program.width);
  embedding.tokens = embedding.shares_head ? head : reserve(program, table_bytes);
  embedding.scales = reserve(program, is_quantised ? shape.vocabulary * sizeof(float) : 0);
  if (shape.positions == model::Positions::learned) {
    embedding.positions = reserve(program, program.context * program.width * sizeof(float));
  } else {
    program.rotary = reserve(program, program.context * program.head_size * sizeof(float));
  }
}

}  // namespace

std::size_t checked_context(const model::Shape& shape, std::size_t context) {
  if (context == 0) return std::min(shape.context, kLongestDefaultContext);
  if (context > shape.context) {
    fail(ErrorKind::invalid_argument, "a context of {} is longer than the model's {}", context,
         shape.context);
  }
  if (context > numerics::kLongestContext) {
    fail(ErrorKind::invalid_argument, "a context of {} is past the limit of {}", context,
         numerics::kLongestContext);
  }
  return context;
}

Program plan(const model::Shape& shape, DType dtype, std::size_t context) {
  Program program;
  program.dtype = dtype;
  program.layers = shape.layers;
  program.width = padded(shape.width);
  program.hidden = padded(shape.hidden);
  program.heads = shape.heads;
  program.kv_heads = shape.kv_heads;
  program.head_size = padded(shape.head_size);
  program.vocabulary = shape.vocabulary;
  program.context = checked_context(shape, context);
  // A floor under epsilon keeps the norm of a zero row finite.
  program.norm = {1 / static_cast<float>(shape.width),
                  std::max(static_cast<float>(shape.norm_epsilon), numerics::kLeastConstant)};

  add_operations(program, shape);
  add_tables(program, shape);
  return program;
}

}  // namespace dtrans::compiler
