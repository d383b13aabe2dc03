#include "compiler/ir/program.h"

#include <fmt/core.h>

namespace dtrans::compiler {
namespace {

std::string_view role_name(Role role) {
  switch (role) {
    case Role::qkv: return "qkv";
    case Role::attention_output: return "attention_output";
    case Role::up: return "up";
    case Role::down: return "down";
    case Role::head: return "head";
  }
  return "unknown";
}

std::string_view finish_name(const Program& program, Finish finish) {
  switch (finish) {
    case Finish::split_heads:
      return program.rotary.is_present() ? "rotary, KV append" : "KV append";
    case Finish::add_residual: return "residual add";
    case Finish::gelu: return "GELU";
    case Finish::gated_silu: return "gated SiLU";
    case Finish::logits: return "logits";
  }
  return "unknown";
}

}  // namespace

std::size_t Program::weight_bytes() const {
  std::size_t bytes = 0;
  for (const Operation& operation : operations) {
    if (const auto* linear = std::get_if<Linear>(&operation)) bytes += linear->bytes();
  }
  return bytes;
}

std::size_t Program::kv_bytes_per_position() const {
  const std::size_t exponents = is_integer(dtype) ? head_size / kBlock : 0;
  return layers * kv_heads * 2 * (bytes_of(operand_dtype(dtype), head_size) + exponents);
}

std::vector<NamedRegion> regions_of(Program& program) {
  std::vector<NamedRegion> regions;
  const auto add = [&](std::string name, Region& region) {
    if (region.is_present()) regions.push_back({std::move(name), &region});
  };
  for (Operation& operation : program.operations) {
    auto* const linear = std::get_if<Linear>(&operation);
    if (linear == nullptr) continue;
    const std::string name = operation_name(operation);
    add(name + ".gain", linear->gain);
    add(name + ".scales", linear->scales);
    add(name + ".bias", linear->bias);
    add(name + ".weights", linear->weights);
  }
  if (!program.embedding.shares_head) add("embedding.tokens", program.embedding.tokens);
  add("embedding.scales", program.embedding.scales);
  add("embedding.positions", program.embedding.positions);
  add("rotary", program.rotary);
  return regions;
}

std::string operation_name(const Operation& operation) {
  if (const auto* attend = std::get_if<Attend>(&operation)) {
    return fmt::format("layer{}.attend", attend->layer);
  }
  const auto& linear = std::get<Linear>(operation);
  if (linear.role == Role::head) return "head";
  return fmt::format("layer{}.{}", linear.layer, role_name(linear.role));
}

std::string operation_name(const Program& program, std::size_t index) {
  return index == kEmbedding ? "embedding" : operation_name(program.operations.at(index));
}

std::optional<std::size_t> layer_of(const Program& program, std::size_t index) {
  if (index == kEmbedding || (program.has_head && index + 1 == program.operations.size()))
    return std::nullopt;
  return std::visit([](const auto& operation) { return operation.layer; },
                    program.operations.at(index));
}

std::string describe(const Program& program, const Operation& operation) {
  if (const auto* linear = std::get_if<Linear>(&operation)) {
    return fmt::format("linear {} -> {}: {}{}{}", linear->inputs, linear->outputs,
                       linear->has_norm() ? "norm, " : "",
                       linear->bias.is_present() ? "bias, " : "",
                       finish_name(program, linear->finish));
  }
  return fmt::format("attend: {} heads of {} over {} KV heads", program.heads, program.head_size,
                     program.kv_heads);
}

}  // namespace dtrans::compiler
