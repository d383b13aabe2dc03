#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/ir/describe.h"
#include "formats/archive/program_names.h"
#include "formats/archive/saved_program.h"

namespace dtrans::archive {
namespace {

using nlohmann::ordered_json;

template <class Names, class Value>
std::string_view name_in(const Names& names, Value value) {
  return std::ranges::find(names, value, &Names::value_type::second)->first;
}

struct ProgramWriter {
  const compiler::Program& program;

  template <class T>
  ordered_json operator()(const std::optional<T>& it) const {
    return it ? (*this)(*it) : nullptr;
  }

  ordered_json operator()(const compiler::Region& region) const {
    if (!region.is_present()) return nullptr;
    return {{"offset", region.offset}, {"bytes", region.bytes}};
  }

  ordered_json operator()(const compiler::RmsNorm& norm) const {
    return {{"gain", (*this)(norm.gain)},
            {"inverse_width", norm.constants.inverse_width},
            {"epsilon", norm.constants.epsilon}};
  }

  ordered_json operator()(const compiler::Rope& rope) const {
    return {{"table", rope.table}, {"values", rope.values}};
  }

  ordered_json operator()(const compiler::Experts& it) const {
    return {{"routes", program.buffers[it.routes].name}, {"is_down", it.is_down}};
  }

  ordered_json operator()(const compiler::SecondOperand& it) const {
    return {{"combine", name_in(kCombineNames, it.combine)},
            {"buffer", program.buffers[it.buffer].name},
            {"first", it.first}};
  }

  ordered_json operator()(const compiler::Embedding& it) const {
    return {{"tokens", (*this)(it.tokens)},
            {"scales", (*this)(it.scales)},
            {"positions", (*this)(it.positions)},
            {"centred_width", it.centred_width},
            {"factor", it.factor},
            {"buffer", program.buffers[it.buffer].name}};
  }

  ordered_json operator()(const compiler::Matmul& it) const {
    std::string widths;
    for (const compiler::Band& band : it.bands) widths += std::to_string(band.bits);
    return {{"inputs", it.inputs},
            {"outputs", it.outputs},
            {"prologue", (*this)(it.prologue)},
            {"scales", (*this)(it.scales)},
            {"bias", (*this)(it.bias)},
            {"weights", (*this)(it.weights)},
            {"epilogue", name_in(kEpilogueNames, it.epilogue)},
            {"rope", it.epilogue == compiler::Epilogue::rope ? (*this)(it.rope) : nullptr},
            {"cap", it.cap},
            {"experts", (*this)(it.experts)},
            {"widths", widths.empty() ? nullptr : ordered_json(widths)}};
  }

  ordered_json operator()(const compiler::VectorOp& it) const {
    return {{"first", it.first},
            {"values", it.values},
            {"terms", it.terms},
            {"norm", (*this)(it.norm)},
            {"group", it.group},
            {"rope", (*this)(it.rope)},
            {"second", (*this)(it.second)},
            {"scale", (*this)(it.scale)}};
  }

  ordered_json operator()(const compiler::Attention& it) const {
    return {{"heads", it.heads}, {"cache", it.cache}, {"appends", it.appends}};
  }

  ordered_json operator()(const compiler::Convolution& it) const {
    return {{"channels", it.channels},
            {"taps", it.taps},
            {"weights", (*this)(it.weights)},
            {"bias", (*this)(it.bias)},
            {"has_silu", it.has_silu}};
  }

  ordered_json operator()(const compiler::DeltaRule& it) const {
    return {{"key_heads", it.key_heads},
            {"key_size", it.key_size},
            {"value_heads", it.value_heads},
            {"value_size", it.value_size},
            {"rates", (*this)(it.rates)}};
  }

  ordered_json operator()(const compiler::Route& it) const {
    return {{"experts", it.experts}, {"chosen", it.chosen}, {"renormalises", it.renormalises}};
  }
};

}  // namespace

ordered_json write_program(const compiler::Program& program) {
  const ProgramWriter write{program};
  ordered_json saved = {{"dtype", name_of(program.dtype)},
                        {"vocabulary", program.vocabulary},
                        {"context", program.context}};
  for (const auto& [name, width] : program.buffers)
    saved["buffers"].push_back({{"name", name}, {"width", width}});
  saved["kv_caches"] = ordered_json::array();
  for (const auto& [kv_heads, head_size, window] : program.kv_caches)
    saved["kv_caches"].push_back(
        {{"kv_heads", kv_heads}, {"head_size", head_size}, {"window", window}});
  saved["rope_tables"] = ordered_json::array();
  for (const auto& [head_size, angles] : program.rope_tables)
    saved["rope_tables"].push_back({{"head_size", head_size}, {"angles", write(angles)}});
  saved["embedding"] = write(program.embedding);
  saved["layer_embedding"] = write(program.layer_embedding);
  for (const compiler::Operation& operation : program.operations) {
    ordered_json it = {{"name", operation.name},
                       {"layer", operation.layer ? ordered_json(*operation.layer) : nullptr},
                       {"source", program.buffers[operation.source].name},
                       {"result", program.buffers[operation.result].name},
                       {"kind", compiler::kind_name(operation)}};
    it.update(std::visit(write, operation.kind));
    saved["operations"].push_back(std::move(it));
  }
  return saved;
}

}  // namespace dtrans::archive
