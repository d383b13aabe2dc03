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
    case Epilogue::swiglu: return "SwiGLU";
    case Epilogue::add_residual: return "residual add";
  }
  return {};
}

std::string fused_steps(const Matmul& matmul) {
  std::vector<std::string_view> steps;
  if (matmul.prologue) steps.emplace_back("RMSNorm");
  if (matmul.bias.is_present()) steps.emplace_back("bias");
  if (matmul.epilogue != Epilogue::none) steps.push_back(epilogue_name(matmul.epilogue));
  return fmt::format("{}{}", steps.empty() ? "" : ": ", fmt::join(steps, ", "));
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

std::string describe(const Program& program, const Operation& operation) {
  const std::string flow = fmt::format(
      "{}[{}] -> {}[{}]", program.buffers[operation.source].name, program.inputs_of(operation),
      program.buffers[operation.result].name, program.results_of(operation));
  return match(
      operation.kind,
      [&](const Matmul& it) { return fmt::format("matmul {}{}", flow, fused_steps(it)); },
      [&](const HeadNorm& it) {
        return fmt::format("head_norm {}: RMSNorm of {} heads of {}{}", flow, it.heads,
                           it.head_size, it.rope ? ", RoPE" : "");
      },
      [&](const Attention& it) {
        const KvCache& cache = program.kv_caches[it.cache];
        return fmt::format("attention {}: KV append, {} heads of {} over {} KV heads", flow,
                           it.heads, cache.head_size, cache.kv_heads);
      });
}

void refuse(const Program& program, const Operation& operation, std::string_view device) {
  fail(ErrorKind::unsupported, "{} cannot run this model's {} ({}); --device cpu can", device,
       operation_name(operation), describe(program, operation));
}

}  // namespace dtrans::compiler
