#include "compiler/ir/describe.h"

#include <fmt/format.h>

#include "base/support/fail.h"
#include "base/support/match.h"

namespace dtrans::compiler {
namespace {

std::string_view epilogue_name(Epilogue epilogue) {
  switch (epilogue) {
    case Epilogue::none: break;
    case Epilogue::rope: return "RoPE";
    case Epilogue::gelu: return "GELU";
    case Epilogue::erf_gelu: return "erf GELU";
    case Epilogue::swiglu: return "SwiGLU";
    case Epilogue::geglu: return "GeGLU";
    case Epilogue::soft_cap: return "soft cap";
    case Epilogue::add_residual: return "residual add";
  }
  return {};
}

std::string_view combine_name(Combine combine) {
  switch (combine) {
    case Combine::add: return "plus";
    case Combine::multiply: return "times";
    case Combine::sigmoid_gate: return "times the sigmoid of";
    case Combine::silu_gate: break;
  }
  return "times the SiLU of";
}

using Steps = std::vector<std::string>;

Steps steps_of(const Program& /*program*/, const Matmul& it) {
  Steps steps;
  if (it.experts)
    steps.push_back(fmt::format("{} of {} experts", it.experts->chosen, it.experts->count));
  if (!it.bands.empty()) {
    steps.push_back(fmt::format(
        "{:.2f} bits a weight",
        8 * static_cast<double>(it.weights.bytes) / static_cast<double>(it.outputs * it.inputs)));
  }
  if (it.prologue) steps.emplace_back("RMSNorm");
  if (it.bias.is_present()) steps.emplace_back("bias");
  if (it.epilogue != Epilogue::none) steps.emplace_back(epilogue_name(it.epilogue));
  return steps;
}

Steps steps_of(const Program& program, const VectorOp& it) {
  Steps steps;
  if (it.terms > 1) steps.push_back(fmt::format("sum of {}", it.terms));
  if (it.norm) steps.push_back(fmt::format("RMSNorm of each {}", it.group));
  if (it.rope) steps.emplace_back("RoPE");
  if (it.second) {
    steps.push_back(fmt::format("{} {}", combine_name(it.second->combine),
                                program.buffers[it.second->buffer].name));
  }
  if (it.scale.is_present()) steps.emplace_back("scale");
  return steps;
}

Steps steps_of(const Program& program, const Attention& it) {
  const KvCache& cache = program.kv_caches[it.cache];
  Steps steps = {
      it.appends ? "KV append" : "shared KV",
      fmt::format("{} heads of {} over {} KV heads", it.heads, cache.head_size, cache.kv_heads)};
  if (program.slides(cache)) steps.push_back(fmt::format("window of {}", cache.window));
  return steps;
}

Steps steps_of(const Program& /*program*/, const Convolution& it) {
  Steps steps = {fmt::format("{} taps", it.taps)};
  if (it.bias.is_present()) steps.emplace_back("bias");
  if (it.has_silu) steps.emplace_back("SiLU");
  return steps;
}

Steps steps_of(const Program& /*program*/, const DeltaRule& it) {
  return {fmt::format("{} states of {} by {}", it.value_heads, it.key_size, it.value_size)};
}

Steps steps_of(const Program& /*program*/, const Route& it) {
  return {fmt::format("top {}", it.chosen),
          it.renormalises ? "softmax over those" : "softmax over all"};
}

}  // namespace

std::string operation_name(const Operation& operation) {
  if (!operation.layer) return operation.name;
  return fmt::format("layer{}.{}", *operation.layer, operation.name);
}

std::string operation_name(const Program& program, std::size_t index) {
  return index == kEmbedding ? "embedding" : operation_name(program.operations.at(index));
}

std::optional<std::size_t> layer_of(const Program& program, std::size_t index) {
  return index == kEmbedding ? std::nullopt : program.operations.at(index).layer;
}

std::string_view kind_name(const Operation& operation) {
  return match(
      operation.kind, [](const Matmul& /*any*/) { return "matmul"; },
      [](const VectorOp& /*any*/) { return "vector"; },
      [](const Attention& /*any*/) { return "attention"; },
      [](const Convolution& /*any*/) { return "convolution"; },
      [](const DeltaRule& /*any*/) { return "delta_rule"; },
      [](const Route& /*any*/) { return "route"; });
}

std::string describe(const Program& program, const Operation& operation) {
  const Steps steps =
      std::visit([&](const auto& kind) { return steps_of(program, kind); }, operation.kind);
  return fmt::format("{} {}[{}] -> {}[{}]{}{}", kind_name(operation),
                     program.buffers[operation.source].name, program.inputs_of(operation),
                     program.buffers[operation.result].name, program.results_of(operation),
                     steps.empty() ? "" : ": ", fmt::join(steps, ", "));
}

void refuse(const Program& program, const Operation& operation, std::string_view device) {
  fail(ErrorKind::unsupported, "{} cannot run this model's {} ({}); --device cpu can", device,
       operation_name(operation), describe(program, operation));
}

}  // namespace dtrans::compiler
