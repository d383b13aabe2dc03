#include "formats/archive/saved_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "formats/model/spec.h"

namespace dtrans::archive {
namespace {

using compiler::Attention;
using compiler::BufferId;
using compiler::Epilogue;
using compiler::HeadNorm;
using compiler::kResidual;
using compiler::Matmul;
using compiler::Operation;
using compiler::Program;
using compiler::Region;
using compiler::RmsNorm;
using compiler::Rope;
using nlohmann::ordered_json;
using numerics::kBlock;

constexpr std::size_t kMostBuffers = 16;
constexpr std::size_t kMostOperations = 16 * model::kMostLayers;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kWidestBuffer = model::kLargestVocabulary;

constexpr auto kEpilogues = std::to_array<std::pair<std::string_view, Epilogue>>({
    {"none", Epilogue::none},
    {"rope", Epilogue::rope},
    {"gelu", Epilogue::gelu},
    {"swiglu", Epilogue::swiglu},
    {"add_residual", Epilogue::add_residual},
});

ordered_json json_of(const Region& region) {
  if (!region.is_present()) return nullptr;
  return {{"offset", region.offset}, {"bytes", region.bytes}};
}

ordered_json json_of(const RmsNorm& norm) {
  return {{"gain", json_of(norm.gain)},
          {"inverse_width", norm.constants.inverse_width},
          {"epsilon", norm.constants.epsilon}};
}

ordered_json json_of(const Rope& rope) { return {{"table", rope.table}, {"values", rope.values}}; }

ordered_json json_of(const Matmul& it) {
  const auto* const epilogue =
      std::ranges::find(kEpilogues, it.epilogue, &std::pair<std::string_view, Epilogue>::second);
  return {{"kind", "matmul"},
          {"inputs", it.inputs},
          {"outputs", it.outputs},
          {"prologue", it.prologue ? json_of(*it.prologue) : nullptr},
          {"scales", json_of(it.scales)},
          {"bias", json_of(it.bias)},
          {"weights", json_of(it.weights)},
          {"epilogue", epilogue->first},
          {"rope", it.epilogue == Epilogue::rope ? json_of(it.rope) : nullptr}};
}

ordered_json json_of(const HeadNorm& it) {
  return {{"kind", "head_norm"},      {"values", it.values},
          {"heads", it.heads},        {"head_size", it.head_size},
          {"norm", json_of(it.norm)}, {"rope", it.rope ? json_of(*it.rope) : nullptr}};
}

ordered_json json_of(const Attention& it) {
  return {{"kind", "attention"}, {"heads", it.heads}, {"cache", it.cache}};
}

DType read_dtype(const Json& saved) {
  for (const DType dtype : {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32}) {
    if (name_of(dtype) == saved.string()) return dtype;
  }
  saved.unsupported("int8, int4, f16, bf16 and f32");
}

Epilogue read_epilogue(const Json& saved) {
  for (const auto& [name, epilogue] : kEpilogues) {
    if (name == saved.string()) return epilogue;
  }
  saved.unsupported("none, rope, gelu, swiglu and add_residual");
}

// Names go into messages, traces and reports as they are.
std::string read_name(const Json& saved) {
  const std::string& name = saved.string();
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    saved.reject("must be 1 to 64 small letters, digits or underscores");
  return name;
}

std::size_t read_multiple(const Json& saved, std::size_t unit, std::size_t most) {
  const std::size_t size = saved.whole(unit, most);
  if (size % unit != 0) saved.reject(fmt::format("must be a multiple of {}", unit));
  return size;
}

std::vector<Json> read_list(const Json& saved, std::size_t least, std::size_t most) {
  std::vector<Json> elements = saved.elements();
  if (elements.size() < least || elements.size() > most)
    saved.reject(fmt::format("must have {} to {} entries", least, most));
  return elements;
}

std::size_t read_index(const Json& saved, std::size_t count) {
  if (count == 0) saved.reject("refers to a list that is empty");
  return saved.whole(0, count - 1);
}

class ProgramReader {
 public:
  explicit ProgramReader(std::size_t data_bytes) { program_.data_bytes = data_bytes; }

  Program read(const Json& saved) && {
    program_.dtype = read_dtype(saved["dtype"]);
    program_.vocabulary = saved["vocabulary"].whole(1, model::kLargestVocabulary);
    program_.context = saved["context"].whole(1, numerics::kLongestContext);
    read_buffers(saved["buffers"]);
    for (const Json& it : read_list(saved["kv_caches"], 1, model::kMostLayers)) {
      program_.kv_caches.push_back(
          {it["kv_heads"].whole(1, model::kMostHeads),
           read_multiple(it["head_size"], kBlock, numerics::kLargestHead)});
    }
    for (const Json& it : read_list(saved["rope_tables"], 0, model::kMostLayers)) {
      const std::size_t size = read_multiple(it["head_size"], kBlock, numerics::kLargestHead);
      program_.rope_tables.push_back({size, floats(it["angles"], program_.context * size)});
    }
    read_embedding(saved["embedding"]);

    const std::vector<Json> operations = read_list(saved["operations"], 2, kMostOperations);
    for (const Json& it : operations) read_operation(it, &it == &operations.back());
    if (caches_used_ != program_.kv_caches.size())
      saved["kv_caches"].reject("has a cache that no attention uses");
    return std::move(program_);
  }

 private:
  // A table may have been made for a longer context than the file's.
  [[nodiscard]] Region region(const Json& saved, std::size_t bytes) const {
    const std::size_t offset = saved["offset"].whole(0, program_.data_bytes);
    if (saved["bytes"].whole(0, program_.data_bytes - offset) < bytes)
      saved["bytes"].reject("is too few for the model's shape");
    if (offset % kBlock != 0) saved["offset"].reject("must be a multiple of 64");
    return {offset, bytes};
  }

  [[nodiscard]] Region floats(const Json& saved, std::size_t count) const {
    return region(saved, count * sizeof(float));
  }

  [[nodiscard]] Region floats_if_any(const Json& saved, std::size_t count) const {
    return saved.is_null() ? Region() : floats(saved, count);
  }

  void read_buffers(const Json& saved) {
    for (const Json& it : read_list(saved, 2, kMostBuffers)) {
      const std::size_t most = program_.buffers.empty() ? model::kLargestWidth : kWidestBuffer;
      program_.buffers.push_back({read_name(it["name"]), read_multiple(it["width"], kBlock, most)});
    }
    held_.resize(program_.buffers.size());
    held_[kResidual] = program_.width();
  }

  [[nodiscard]] BufferId buffer(const Json& saved) const {
    const auto found = std::ranges::find(program_.buffers, saved.string(), &compiler::Buffer::name);
    if (found == program_.buffers.end()) saved.reject("is not the name of a buffer");
    return found - program_.buffers.begin();
  }

  void read_embedding(const Json& saved) {
    const bool is_quantised = is_integer(program_.dtype);
    const std::size_t width = program_.width();
    program_.embedding = {
        .tokens = region(saved["tokens"],
                         compiler::bytes_of(is_quantised ? DType::int8 : program_.dtype,
                                            numerics::padded(program_.vocabulary) * width)),
        .scales = is_quantised ? floats(saved["scales"], program_.vocabulary) : Region(),
        .positions = floats_if_any(saved["positions"], program_.context * width),
        .centred_width = saved["centred_width"].whole(0, width)};
  }

  [[nodiscard]] RmsNorm read_rms_norm(const Json& saved, std::size_t values) const {
    return {floats(saved["gain"], values),
            {static_cast<float>(saved["inverse_width"].number(1.0 / numerics::kLongestRow, 1)),
             static_cast<float>(saved["epsilon"].number(numerics::kLeastConstant, 1))}};
  }

  [[nodiscard]] Rope read_rope(const Json& saved, std::size_t most_values) const {
    const std::size_t table = read_index(saved["table"], program_.rope_tables.size());
    return {table,
            read_multiple(saved["values"], program_.rope_tables[table].head_size, most_values)};
  }

  [[nodiscard]] Matmul read_matmul(const Json& saved) const {
    Matmul it;
    it.epilogue = read_epilogue(saved["epilogue"]);
    it.inputs = read_multiple(saved["inputs"], kBlock, numerics::kLongestRow);
    it.outputs = read_multiple(
        saved["outputs"], it.epilogue == Epilogue::swiglu ? 2 * kBlock : kBlock, kWidestBuffer);
    if (!saved["prologue"].is_null()) it.prologue = read_rms_norm(saved["prologue"], it.inputs);
    it.scales = floats(saved["scales"], it.outputs);
    it.bias = floats_if_any(saved["bias"], it.outputs);
    it.weights =
        region(saved["weights"], compiler::bytes_of(program_.dtype, it.outputs * it.inputs));
    if (it.epilogue == Epilogue::rope) it.rope = read_rope(saved["rope"], it.outputs);
    return it;
  }

  [[nodiscard]] HeadNorm read_head_norm(const Json& saved) const {
    HeadNorm it;
    it.head_size = read_multiple(saved["head_size"], kBlock, numerics::kLargestHead);
    it.values = read_multiple(saved["values"], it.head_size, kWidestBuffer);
    it.heads = saved["heads"].whole(1, it.values / it.head_size);
    it.norm = read_rms_norm(saved["norm"], it.heads * it.head_size);
    if (!saved["rope"].is_null()) it.rope = read_rope(saved["rope"], it.heads * it.head_size);
    return it;
  }

  Attention read_attention(const Json& saved) {
    const std::size_t cache = read_index(saved["cache"], program_.kv_caches.size());
    if (cache != caches_used_++) saved["cache"].reject("must be the first that is not yet in use");
    return {read_multiple(saved["heads"], program_.kv_caches[cache].kv_heads, model::kMostHeads),
            cache};
  }

  decltype(Operation::kind) read_kind(const Json& saved) {
    const std::string& kind = saved["kind"].string();
    if (kind == "matmul") return read_matmul(saved);
    if (kind == "head_norm") return read_head_norm(saved);
    if (kind == "attention") return read_attention(saved);
    saved["kind"].unsupported("matmul, head_norm and attention");
  }

  // Cards may share the layers out, and pass on only the residual stream.
  std::optional<std::size_t> read_layer(const Json& saved, bool is_head) {
    const std::size_t layer =
        is_head ? layers_ : saved.whole(layers_ - (layers_ > 0 ? 1 : 0), layers_);
    if (layer == layers_) {
      ++layers_;
      std::fill(held_.begin() + 1, held_.end(), 0);
    }
    return is_head ? std::nullopt : std::optional(layer);
  }

  void read_operation(const Json& saved, bool is_head) {
    const Operation operation{read_name(saved["name"]), read_layer(saved["layer"], is_head),
                              buffer(saved["source"]), buffer(saved["result"]), read_kind(saved)};
    check_dataflow(saved, operation);
    if (is_head) check_head(saved, operation);
    program_.operations.push_back(operation);
  }

  void check_dataflow(const Json& saved, const Operation& operation) {
    const std::size_t inputs = program_.inputs_of(operation);
    const std::size_t results = program_.results_of(operation);
    if (held_[operation.source] != inputs) {
      saved["source"].reject(
          fmt::format("holds {} values at this point, not {}", held_[operation.source], inputs));
    }
    const bool is_in_place = std::holds_alternative<HeadNorm>(operation.kind);
    if ((operation.result == operation.source) != is_in_place)
      saved["result"].reject(is_in_place ? "must be the source" : "must not be the source");
    if (results > program_.buffers[operation.result].width)
      saved["result"].reject(fmt::format("is too narrow for {} values", results));
    const Matmul* const matmul = operation.matmul();
    const bool adds = matmul != nullptr && matmul->epilogue == Epilogue::add_residual;
    if (adds != (operation.result == kResidual) || (adds && results != program_.width()))
      saved["result"].reject(
          "must be the whole residual stream exactly if the epilogue adds to it");
    held_[operation.result] = results;
  }

  void check_head(const Json& saved, const Operation& head) const {
    const Matmul* const matmul = head.matmul();
    const bool has_own_buffer =
        std::ranges::count(program_.operations, head.result, &Operation::result) == 0;
    if (matmul == nullptr || matmul->epilogue != Epilogue::none || !has_own_buffer ||
        matmul->outputs != numerics::padded(program_.vocabulary))
      saved.reject("comes last, so it must be a matmul into a buffer of logits");
  }

  Program program_;
  std::vector<std::size_t> held_;  // The values in each buffer, after the operations so far.
  std::size_t layers_ = 0;
  std::size_t caches_used_ = 0;
};

}  // namespace

ordered_json write_program(const Program& program) {
  ordered_json saved = {{"dtype", name_of(program.dtype)},
                        {"vocabulary", program.vocabulary},
                        {"context", program.context}};
  for (const auto& [name, width] : program.buffers)
    saved["buffers"].push_back({{"name", name}, {"width", width}});
  for (const auto& [kv_heads, head_size] : program.kv_caches)
    saved["kv_caches"].push_back({{"kv_heads", kv_heads}, {"head_size", head_size}});
  saved["rope_tables"] = ordered_json::array();
  for (const auto& [head_size, angles] : program.rope_tables)
    saved["rope_tables"].push_back({{"head_size", head_size}, {"angles", json_of(angles)}});
  saved["embedding"] = {{"tokens", json_of(program.embedding.tokens)},
                        {"scales", json_of(program.embedding.scales)},
                        {"positions", json_of(program.embedding.positions)},
                        {"centred_width", program.embedding.centred_width}};
  for (const Operation& operation : program.operations) {
    ordered_json it = {{"name", operation.name},
                       {"layer", operation.layer ? ordered_json(*operation.layer) : nullptr},
                       {"source", program.buffers[operation.source].name},
                       {"result", program.buffers[operation.result].name}};
    it.update(std::visit([](const auto& kind) { return json_of(kind); }, operation.kind));
    saved["operations"].push_back(std::move(it));
  }
  return saved;
}

Program read_program(const Json& saved, std::size_t data_bytes) {
  return ProgramReader(data_bytes).read(saved);
}

}  // namespace dtrans::archive
