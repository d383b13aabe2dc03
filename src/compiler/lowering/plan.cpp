#include "compiler/lowering/plan.h"

#include <algorithm>

#include "base/support/fail.h"
#include "compiler/lowering/program_builder.h"

namespace dtrans::compiler {
namespace {

using numerics::padded;

Epilogue epilogue_for(model::Activation activation) {
  switch (activation) {
    case model::Activation::gelu: return Epilogue::gelu;
    case model::Activation::erf_gelu: return Epilogue::erf_gelu;
    case model::Activation::geglu: return Epilogue::geglu;
    case model::Activation::swiglu: break;
  }
  return Epilogue::swiglu;
}

class Planner : ProgramBuilder {
 public:
  Planner(const model::Spec& spec, DType dtype, std::size_t context, const Widths& widths)
      : ProgramBuilder(spec, dtype, checked_context(spec, context), widths),
        spec_(spec),
        width_(padded(spec.width)),
        layer_inputs_(padded(spec.layer_inputs)) {}

  Plan run() && {
    for (index_ = 0; index_ < spec_.layers.size(); ++index_) {
      set_layer(index_);
      if (index_ == 0 && layer_inputs_ > 0) add_inputs_projection();
      add_layer();
    }
    set_layer(std::nullopt);
    add_matmul(Role::head, kResidual, buffer("logits"),
               {.inputs = width_,
                .outputs = padded(spec_.vocabulary),
                .prologue = rms_norm(spec_.width, width_),
                .epilogue = spec_.logit_cap > 0 ? Epilogue::soft_cap : Epilogue::none,
                .cap = static_cast<float>(spec_.logit_cap)},
               false);
    add_tables();
    return std::move(*this).finish();
  }

 private:
  [[nodiscard]] const model::LayerSpec& layer() const { return spec_.layers[index_]; }

  // In a parallel layer, both halves read the residual stream before either adds to it.
  void add_layer() {
    const model::FeedForwardSpec& feed_forward = layer().feed_forward;
    if (layer().is_parallel) add_up(feed_forward);
    if (const auto& conv = layer().short_conv) {
      add_short_conv(*conv);
    } else if (const auto& delta_net = layer().delta_net) {
      add_delta_net(*delta_net);
    } else {
      add_attention(layer().attention);
    }
    if (!layer().is_parallel) add_up(feed_forward);
    add_down(feed_forward);
    if (layer_inputs_ > 0) add_layer_input();
  }

  void start_branch(Role role, BufferId result, Matmul matmul, bool has_bias) {
    matmul.inputs = width_;
    if (layer().pre_norms) matmul.prologue = rms_norm(spec_.width, width_);
    add_matmul(role, kResidual, result, matmul, has_bias);
  }

  void end_branch(Role role, Role norm_role, BufferId source, std::size_t inputs, bool has_bias) {
    Matmul matmul{.inputs = inputs, .outputs = width_};
    if (!layer().post_norms) {
      matmul.epilogue = Epilogue::add_residual;
      add_matmul(role, source, kResidual, matmul, has_bias);
      return;
    }
    add_matmul(role, source, buffer("branch"), matmul, has_bias);
    const Role last = layer_inputs_ > 0 ? Role::input_post_norm : Role::feed_forward_post_norm;
    add(norm_role, buffer("branch"), kResidual,
        VectorOp{.values = width_,
                 .norm = rms_norm(spec_.width, width_),
                 .group = width_,
                 .second = SecondOperand{Combine::add, kResidual},
                 .scale = reserve_floats(layer().scales_output && norm_role == last ? 1 : 0)});
  }

  // The queries come first, then any keys and values, then any gates.
  void add_attention(const model::AttentionSpec& it) {
    const std::size_t head_size = padded(it.head_size);
    const std::size_t queries = it.heads * head_size;
    const std::size_t keys = it.kv_layer ? 0 : it.kv_heads * head_size;
    const BufferId qkv = buffer("qkv");
    const BufferId attended = buffer("attended");

    std::optional<Rope> rope;
    if (it.rope) rope = {rope_table(index_), queries + keys};
    Matmul projection{.outputs = queries + 2 * keys + (it.output_gate ? queries : 0)};
    // RoPE comes last. An epilogue sees 64 outputs at a time, so it cannot norm a whole head first.
    if (rope && it.qk_norm == model::QkNorm::none) {
      projection.epilogue = Epilogue::rope;
      projection.rope = *rope;
    }
    start_branch(Role::qkv, qkv, projection, it.qkv_bias);
    add_qk_norm(it, queries, keys, rope);

    std::vector<KvCache>& caches = program().kv_caches;
    caches_.resize(index_);
    caches_.push_back(it.kv_layer ? caches_[*it.kv_layer] : caches.size());
    if (!it.kv_layer) caches.push_back({it.kv_heads, head_size, it.window});
    add(Role::attend, qkv, attended, Attention{it.heads, caches_.back(), !it.kv_layer});
    if (it.output_gate) {
      add(Role::attention_gate, attended, attended,
          VectorOp{.values = queries,
                   .second = SecondOperand{Combine::sigmoid_gate, qkv, queries + 2 * keys}});
    }
    end_branch(Role::attention_output, Role::attention_post_norm, attended, queries,
               it.output_bias);
  }

  void add_qk_norm(const model::AttentionSpec& it, std::size_t queries, std::size_t keys,
                   const std::optional<Rope>& rope) {
    const auto add_norm = [&](Role role, std::size_t first, std::size_t values, std::size_t heads) {
      VectorOp norm{.first = first,
                    .values = values,
                    .norm = rms_norm(heads * it.head_size, values),
                    .group = heads * padded(it.head_size)};
      if (rope) norm.rope = {rope->table, std::min(rope->values, values)};
      add(role, buffer("qkv"), buffer("qkv"), norm);
    };
    if (it.qk_norm == model::QkNorm::each_head)
      add_norm(Role::qk_norm, 0, queries + (it.value_norm ? 2 : 1) * keys, 1);
    if (it.qk_norm != model::QkNorm::all_heads) return;
    add_norm(Role::query_norm, 0, queries, it.heads);
    if (keys > 0) add_norm(Role::key_norm, queries, keys, it.kv_heads);
  }

  // The input matrix makes B, C and x. The output is C * conv(B * x).
  void add_short_conv(const model::ShortConvSpec& it) {
    const BufferId mixed = buffer("qkv");
    const auto times = [&](std::size_t third) {
      return VectorOp{.values = width_,
                      .second = SecondOperand{Combine::multiply, mixed, third * width_}};
    };
    start_branch(Role::conv_input, mixed, {.outputs = 3 * width_}, it.bias);
    add(Role::conv_input_gate, mixed, mixed, times(2));
    add(Role::conv, mixed, mixed,
        Convolution{width_, it.taps, reserve_floats(it.taps * width_),
                    reserve_floats(it.bias ? width_ : 0)});
    add(Role::conv_output_gate, mixed, buffer("attended"), times(1));
    end_branch(Role::conv_output, Role::attention_post_norm, buffer("attended"), width_, it.bias);
  }

  // The output's gates follow what the delta rule reads.
  void add_delta_net(const model::DeltaNetSpec& it) {
    constexpr numerics::Norm kL2Norm{1, 1e-6F};
    DeltaRule rule = delta_rule_for(it);
    const std::size_t values = rule.value_heads * rule.value_size;
    const std::size_t first_gate = first_gate_of(rule);
    const BufferId mixed = buffer("qkv");
    const BufferId attended = buffer("attended");

    start_branch(Role::delta_input, mixed, {.outputs = first_gate + values}, true);
    add(Role::delta_conv, mixed, mixed,
        Convolution{.channels = rule.first_beta(),
                    .taps = it.taps,
                    .weights = reserve_floats(it.taps * rule.first_beta()),
                    .has_silu = true});
    add(Role::delta_qk_norm, mixed, mixed,
        VectorOp{.values = rule.first_value(),
                 .norm = RmsNorm{reserve_floats(rule.first_value()), kL2Norm},
                 .group = rule.key_size});
    rule.rates = reserve_floats(rule.value_heads);
    add(Role::delta_rule, mixed, attended, rule);
    add(Role::delta_norm, attended, attended,
        VectorOp{.values = values,
                 .norm = rms_norm(it.value_size, values),
                 .group = rule.value_size,
                 .second = SecondOperand{Combine::silu_gate, mixed, first_gate}});
    end_branch(Role::delta_output, Role::attention_post_norm, attended, values, false);
  }

  void add_up(const model::FeedForwardSpec& it) {
    Matmul up{.epilogue = epilogue_for(it.activation)};
    up.outputs = padded(it.hidden) * (is_gated(up.epilogue) ? 2 : 1);
    if (const auto& experts = it.experts) {
      start_branch(Role::router, buffer("branch"), {.outputs = padded(experts->count)}, false);
      add(Role::route, buffer("branch"), buffer("routes"),
          Route{experts->count, experts->chosen, experts->renormalises});
      up.outputs *= experts->count;
      up.experts = {experts->count, experts->chosen, buffer("routes")};
    }
    start_branch(it.experts ? Role::experts_up : Role::up, buffer("hidden"), up, it.bias);
    if (!up.experts) return;
    // A card takes each expert's two matrices together, so nothing may come between them.
    Experts downs = *up.experts;
    downs.is_down = true;
    add_matmul(Role::experts_down, buffer("hidden"), buffer("experts"),
               {.inputs = padded(it.hidden), .outputs = downs.count * width_, .experts = downs},
               false);
  }

  void add_down(const model::FeedForwardSpec& it) {
    if (const auto& experts = it.experts) {
      add(Role::experts_sum, buffer("experts"), kResidual,
          VectorOp{.values = width_, .terms = experts->chosen, .second = SecondOperand{}});
    } else {
      end_branch(Role::down, Role::feed_forward_post_norm, buffer("hidden"), padded(it.hidden),
                 it.bias);
    }
  }

  // Each layer's input is a row of the second embedding, plus a normed projection of the first.
  void add_inputs_projection() {
    const std::size_t all = spec_.layers.size() * layer_inputs_;
    const BufferId inputs = buffer("layer_inputs", all);
    add_matmul(Role::inputs_projection, kResidual, buffer("branch"),
               {.inputs = width_, .outputs = all}, false);
    add(Role::inputs_norm, buffer("branch"), inputs,
        VectorOp{.values = all,
                 .norm = rms_norm(spec_.layer_inputs, all),
                 .group = layer_inputs_,
                 .second = SecondOperand{Combine::add, inputs}});
  }

  void add_layer_input() {
    const BufferId hidden = buffer("hidden");
    add_matmul(Role::input_up, kResidual, hidden,
               {.inputs = width_, .outputs = layer_inputs_, .epilogue = Epilogue::gelu}, false);
    add(Role::input_gate, hidden, hidden,
        VectorOp{.values = layer_inputs_,
                 .second = SecondOperand{Combine::multiply, buffer("layer_inputs"),
                                         index_ * layer_inputs_}});
    end_branch(Role::input_down, Role::input_post_norm, hidden, layer_inputs_, false);
  }

  // `tied` is the head's weights, if they can serve.
  Embedding embedding_for(BufferId id, double factor, const Region* tied) {
    const DType dtype = program().dtype;
    const std::size_t weights = padded(spec_.vocabulary) * program().buffers[id].width;
    Embedding it{.tokens = {}, .scales = {}, .positions = {}, .buffer = id};
    if (is_integer(dtype)) {
      it.tokens = reserve(bytes_of(DType::int8, weights));
      it.scales = reserve_floats(spec_.vocabulary);
    } else {
      it.tokens = tied != nullptr ? *tied : reserve(bytes_of(dtype, weights));
      it.factor = static_cast<float>(factor);
    }
    return it;
  }

  void add_tables() {
    const std::size_t context = program().context;
    const Region& head = std::get<Matmul>(program().operations.back().kind).weights;
    Embedding& embedding = program().embedding;
    embedding = embedding_for(kResidual, spec_.embedding_scale, spec_.tied_head ? &head : nullptr);
    embedding.centred_width = spec_.norm == model::NormKind::layer ? spec_.width : 0;
    if (spec_.learned_positions) embedding.positions = reserve_floats(context * width_);
    if (layer_inputs_ > 0) {
      program().layer_embedding =
          embedding_for(buffer("layer_inputs"), spec_.layer_embedding_scale(), nullptr);
    }
    for (RopeTable& table : program().rope_tables)
      table.angles = reserve_floats(context * table.head_size);
  }

  const model::Spec& spec_;
  std::size_t width_;
  std::size_t layer_inputs_;
  std::size_t index_ = 0;            // The layer that is being planned.
  std::vector<std::size_t> caches_;  // The one that each layer attends to.
};

}  // namespace

DeltaRule delta_rule_for(const model::DeltaNetSpec& spec) {
  return {spec.key_heads, padded(spec.key_size), spec.value_heads, padded(spec.value_size)};
}

std::size_t first_gate_of(const DeltaRule& rule) {
  return padded(rule.first_decay() + rule.value_heads);
}

std::size_t checked_context(const model::Spec& spec, std::size_t context) {
  if (context == 0) return std::min({spec.context, spec.default_context, kLongestDefaultContext});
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

Plan plan_with_roles(const model::Spec& spec, DType dtype, std::size_t context,
                     const Widths& widths) {
  return Planner(spec, dtype, context, widths).run();
}

Program plan(const model::Spec& spec, DType dtype, std::size_t context, const Widths& widths) {
  return plan_with_roles(spec, dtype, context, widths).program;
}

}  // namespace dtrans::compiler
