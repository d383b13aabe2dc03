#include "compiler/lowering/plan.h"

#include <algorithm>

#include "base/support/fail.h"

namespace dtrans::compiler {
namespace {

using numerics::padded;

const char* role_name(Role role) {
  switch (role) {
    case Role::qkv: return "qkv";
    case Role::qk_norm: return "qk_norm";
    case Role::attend: return "attend";
    case Role::attention_output: return "attention_output";
    case Role::up: return "up";
    case Role::down: return "down";
    case Role::head: break;
  }
  return "head";
}

class Planner {
 public:
  Planner(const model::Spec& spec, DType dtype, std::size_t context)
      : spec_(spec), width_(padded(spec.width)) {
    program().dtype = dtype;
    program().vocabulary = spec.vocabulary;
    program().context = checked_context(spec, context);
    program().buffers = {{"residual", width_}};
  }

  Plan run() && {
    for (std::size_t layer = 0; layer < spec_.layers.size(); ++layer) {
      layer_ = layer;
      add_attention(spec_.layers[layer].attention, layer);
      add_feed_forward(spec_.layers[layer].feed_forward);
    }
    layer_.reset();
    add_matmul(Role::head, kResidual, buffer("logits"),
               {.inputs = width_, .outputs = padded(spec_.vocabulary)}, false);
    add_tables();
    return std::move(plan_);
  }

 private:
  Program& program() { return plan_.program; }

  // Regions lie in the order in which they are read, so a token is one sweep through memory. A
  // batch's journal holds a digest of these bytes, so a model that has been released keeps them.
  Region reserve(std::size_t bytes) {
    const Region region{program().data_bytes, bytes};
    program().data_bytes += padded(bytes);
    return region;
  }
  Region reserve_floats(std::size_t count) { return reserve(count * sizeof(float)); }

  // Layers share buffers by name.
  BufferId buffer(std::string_view name) {
    std::vector<Buffer>& buffers = program().buffers;
    const BufferId id = std::ranges::find(buffers, name, &Buffer::name) - buffers.begin();
    if (id == buffers.size()) buffers.push_back({std::string(name)});
    return id;
  }

  void add(Role role, BufferId source, BufferId result, const decltype(Operation::kind)& kind) {
    program().operations.push_back({role_name(role), layer_, source, result, kind});
    plan_.roles.push_back(role);
    std::size_t& width = program().buffers[result].width;
    width = std::max(width, program().results_of(program().operations.back()));
  }

  // `count` is without the padding. A floor under epsilon keeps the norm of zeros finite.
  RmsNorm rms_norm(std::size_t count, std::size_t gains) {
    return {reserve_floats(gains),
            {1 / static_cast<float>(count),
             std::max(static_cast<float>(spec_.norm_epsilon), numerics::kLeastConstant)}};
  }

  // Whatever reads the residual stream norms it first, and a LayerNorm's shift becomes a bias.
  void add_matmul(Role role, BufferId source, BufferId result, Matmul matmul, bool has_bias) {
    if (source == kResidual) {
      matmul.prologue = rms_norm(spec_.width, width_);
      has_bias |= spec_.norm == model::NormKind::layer;
    }
    matmul.scales = reserve_floats(matmul.outputs);
    matmul.bias = reserve_floats(has_bias ? matmul.outputs : 0);
    matmul.weights = reserve(bytes_of(program().dtype, matmul.outputs * matmul.inputs));
    add(role, source, result, matmul);
  }

  // Layers that rotate alike share a table.
  std::size_t rope_table(const model::AttentionSpec& attention, std::size_t layer) {
    std::vector<std::size_t>& layers = plan_.rope_layers;
    const auto alike = std::ranges::find_if(layers, [&](std::size_t other) {
      const model::AttentionSpec& it = spec_.layers[other].attention;
      return it.rope == attention.rope && it.head_size == attention.head_size;
    });
    if (alike != layers.end()) return alike - layers.begin();
    layers.push_back(layer);
    program().rope_tables.push_back({padded(attention.head_size), {}});
    return layers.size() - 1;
  }

  void add_attention(const model::AttentionSpec& it, std::size_t layer) {
    const std::size_t head_size = padded(it.head_size);
    const std::size_t queries = it.heads * head_size;
    const std::size_t keys = it.kv_heads * head_size;
    const BufferId qkv = buffer("qkv");
    const BufferId attended = buffer("attended");

    std::optional<Rope> rope;
    if (it.rope) rope = {rope_table(it, layer), queries + keys};
    Matmul projection{.inputs = width_, .outputs = queries + 2 * keys};
    // RoPE comes last. An epilogue sees 64 outputs at a time, so it cannot norm a whole head first.
    if (rope && !it.qk_norm) {
      projection.epilogue = Epilogue::rope;
      projection.rope = *rope;
    }
    add_matmul(Role::qkv, kResidual, qkv, projection, it.qkv_bias);
    if (it.qk_norm) {
      add(Role::qk_norm, qkv, qkv,
          HeadNorm{.values = projection.outputs,
                   .heads = it.heads + it.kv_heads,
                   .head_size = head_size,
                   .norm = rms_norm(it.head_size, queries + keys),
                   .rope = rope});
    }

    program().kv_caches.push_back({it.kv_heads, head_size});
    add(Role::attend, qkv, attended, Attention{it.heads, program().kv_caches.size() - 1});
    add_matmul(Role::attention_output, attended, kResidual,
               {.inputs = queries, .outputs = width_, .epilogue = Epilogue::add_residual},
               it.output_bias);
  }

  void add_feed_forward(const model::FeedForwardSpec& it) {
    const bool is_gated = it.activation == model::Activation::swiglu;
    const std::size_t hidden = padded(it.hidden);
    add_matmul(Role::up, kResidual, buffer("hidden"),
               {.inputs = width_,
                .outputs = is_gated ? 2 * hidden : hidden,
                .epilogue = is_gated ? Epilogue::swiglu : Epilogue::gelu},
               it.bias);
    add_matmul(Role::down, buffer("hidden"), kResidual,
               {.inputs = hidden, .outputs = width_, .epilogue = Epilogue::add_residual}, it.bias);
  }

  void add_tables() {
    const DType dtype = program().dtype;
    const std::size_t context = program().context;
    Embedding& embedding = program().embedding;
    embedding.centred_width = spec_.norm == model::NormKind::layer ? spec_.width : 0;
    const std::size_t weights = padded(spec_.vocabulary) * width_;
    if (is_integer(dtype)) {
      embedding.tokens = reserve(bytes_of(DType::int8, weights));
      embedding.scales = reserve_floats(spec_.vocabulary);
    } else {
      embedding.tokens = spec_.tied_head
                             ? std::get<Matmul>(program().operations.back().kind).weights
                             : reserve(bytes_of(dtype, weights));
    }
    if (spec_.learned_positions) embedding.positions = reserve_floats(context * width_);
    for (RopeTable& table : program().rope_tables)
      table.angles = reserve_floats(context * table.head_size);
  }

  const model::Spec& spec_;
  std::size_t width_;
  std::optional<std::size_t> layer_;
  Plan plan_;
};

}  // namespace

std::size_t checked_context(const model::Spec& spec, std::size_t context) {
  if (context == 0) return std::min(spec.context, kLongestDefaultContext);
  if (context > spec.context) {
    fail(ErrorKind::invalid_argument, "a context of {} is longer than the model's {}", context,
         spec.context);
  }
  if (context > numerics::kLongestContext) {
    fail(ErrorKind::invalid_argument, "a context of {} is past the limit of {}", context,
         numerics::kLongestContext);
  }
  return context;
}

Plan plan_with_roles(const model::Spec& spec, DType dtype, std::size_t context) {
  return Planner(spec, dtype, context).run();
}

Program plan(const model::Spec& spec, DType dtype, std::size_t context) {
  return plan_with_roles(spec, dtype, context).program;
}

}  // namespace dtrans::compiler
