#include <fmt/format.h>

#include <algorithm>

#include "base/numerics/recurrent.h"
#include "formats/archive/program_names.h"
#include "formats/archive/saved_program.h"
#include "formats/model/spec.h"

namespace dtrans::archive {
namespace {

using compiler::Attention;
using compiler::BufferId;
using compiler::Epilogue;
using compiler::kResidual;
using compiler::Matmul;
using compiler::Operation;
using compiler::Program;
using compiler::Region;
using compiler::RmsNorm;
using compiler::Rope;
using compiler::VectorOp;
using numerics::kBlock;

constexpr std::size_t kMostBuffers = 16;
constexpr std::size_t kMostOperations = 24 * model::kMostLayers;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kWidestBuffer = model::kLargestVocabulary;

DType read_dtype(const Json& saved) {
  for (const DType dtype : {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32}) {
    if (name_of(dtype) == saved.string()) return dtype;
  }
  saved.unsupported("int8, int4, f16, bf16 and f32");
}

template <class Names>
auto read_named(const Json& saved, const Names& names) {
  std::vector<std::string_view> known;
  for (const auto& [name, value] : names) {
    if (name == saved.string()) return value;
    known.push_back(name);
  }
  saved.unsupported(fmt::format("{}", fmt::join(known, ", ")));
}

std::size_t read_offset(const Json& saved) {
  const std::size_t offset = saved.whole(0, kWidestBuffer);
  if (offset % kBlock != 0) saved.reject("must be a multiple of 64");
  return offset;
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
    for (const Json& it : read_list(saved["kv_caches"], 0, model::kMostLayers)) {
      program_.kv_caches.push_back({it["kv_heads"].whole(1, model::kMostHeads),
                                    read_multiple(it["head_size"], kBlock, numerics::kLargestHead),
                                    it["window"].whole_or(0, 0, model::kLongestDeclaredContext)});
    }
    for (const Json& it : read_list(saved["rope_tables"], 0, model::kMostLayers)) {
      const std::size_t size = read_multiple(it["head_size"], kBlock, numerics::kLargestHead);
      program_.rope_tables.push_back({size, floats(it["angles"], program_.context * size)});
    }
    program_.embedding = read_embedding(saved["embedding"], kResidual);
    if (const Json it = saved["layer_embedding"]; !it.is_null()) {
      program_.layer_embedding = read_embedding(it, buffer(it["buffer"]));
      if (program_.layer_embedding->buffer == kResidual) it["buffer"].reject("must be its own");
    }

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
    routes_.resize(program_.buffers.size());
  }

  [[nodiscard]] BufferId buffer(const Json& saved) const {
    const auto found = std::ranges::find(program_.buffers, saved.string(), &compiler::Buffer::name);
    if (found == program_.buffers.end()) saved.reject("is not the name of a buffer");
    return found - program_.buffers.begin();
  }

  compiler::Embedding read_embedding(const Json& saved, BufferId id) {
    const bool is_quantised = is_integer(program_.dtype);
    const std::size_t width = held_[id] = program_.buffers[id].width;
    return {
        .tokens = region(saved["tokens"],
                         compiler::bytes_of(is_quantised ? DType::int8 : program_.dtype,
                                            numerics::padded(program_.vocabulary) * width)),
        .scales = is_quantised ? floats(saved["scales"], program_.vocabulary) : Region(),
        .positions = floats_if_any(saved["positions"], program_.context * width),
        .centred_width = saved["centred_width"].whole(0, width),
        .factor = static_cast<float>(saved["factor"].number_or(1, 0, numerics::kLargestConstant)),
        .buffer = id};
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

  // Devices take an expert's number from the routes as it is.
  [[nodiscard]] compiler::Experts read_experts(const Json& saved, Epilogue epilogue) const {
    const BufferId id = buffer(saved["routes"]);
    const std::optional<compiler::Route>& route = routes_[id];
    if (!route) saved["routes"].reject("holds no routes at this point");
    if (epilogue != Epilogue::none && !is_gated(epilogue))
      saved.reject("go only with a gate, or with no epilogue");
    return {route->experts, route->chosen, id, saved["is_down"].boolean()};
  }

  [[nodiscard]] std::vector<compiler::Band> read_bands(const Json& saved, const Matmul& it) const {
    const std::string& digits = saved.string();
    if (program_.dtype != DType::int4 || digits.size() != it.outputs / kBlock ||
        digits.find_first_not_of("45678") != std::string::npos)
      saved.reject("must be a digit from 4 to 8 for every 64 outputs of an int4 matrix");
    std::vector<std::uint8_t> widths(digits.begin(), digits.end());
    for (std::uint8_t& bits : widths) bits -= '0';
    return compiler::bands_for(widths, it.inputs);
  }

  [[nodiscard]] Matmul read_matmul(const Json& saved) const {
    Matmul it;
    it.epilogue = read_named(saved["epilogue"], kEpilogueNames);
    it.inputs = read_multiple(saved["inputs"], kBlock, numerics::kLongestRow);
    if (!saved["experts"].is_null()) it.experts = read_experts(saved["experts"], it.epilogue);
    it.outputs = read_multiple(
        saved["outputs"],
        (is_gated(it.epilogue) ? 2 : 1) * (it.experts ? it.experts->count : 1) * kBlock,
        kWidestBuffer);
    it.cap = static_cast<float>(saved["cap"].number_or(0, 0, numerics::kLargestConstant));
    if (!saved["prologue"].is_null()) it.prologue = read_rms_norm(saved["prologue"], it.inputs);
    it.scales = floats(saved["scales"], it.outputs);
    it.bias = floats_if_any(saved["bias"], it.outputs);
    if (!saved["widths"].is_null()) it.bands = read_bands(saved["widths"], it);
    it.weights = region(saved["weights"], it.weight_bytes(program_.dtype));
    if (it.epilogue == Epilogue::rope) it.rope = read_rope(saved["rope"], it.outputs);
    return it;
  }

  [[nodiscard]] VectorOp read_vector(const Json& saved) const {
    VectorOp it{.first = read_offset(saved["first"]),
                .values = read_multiple(saved["values"], kBlock, kWidestBuffer),
                .terms = saved["terms"].whole(1, numerics::kMostChosen),
                .scale = floats_if_any(saved["scale"], 1)};
    if (!saved["norm"].is_null()) {
      it.norm = read_rms_norm(saved["norm"], it.values);
      it.group = read_multiple(saved["group"], kBlock, numerics::kLongestRow);
      if (it.values % it.group != 0) saved["group"].reject("must divide the values");
    }
    if (!saved["rope"].is_null()) it.rope = read_rope(saved["rope"], it.values);
    if (const Json second = saved["second"]; !second.is_null()) {
      it.second = {read_named(second["combine"], kCombineNames), buffer(second["buffer"]),
                   read_offset(second["first"])};
    }
    return it;
  }

  // Version 2 had this in place of `vector`.
  [[nodiscard]] VectorOp read_head_norm(const Json& saved) const {
    VectorOp it{.group = read_multiple(saved["head_size"], kBlock, numerics::kLargestHead)};
    it.values = saved["heads"].whole(1, 2 * model::kMostHeads) * it.group;
    it.norm = read_rms_norm(saved["norm"], it.values);
    if (!saved["rope"].is_null()) it.rope = read_rope(saved["rope"], it.values);
    return it;
  }

  Attention read_attention(const Json& saved) {
    const bool appends = saved["appends"].boolean_or(true);
    const std::size_t cache =
        read_index(saved["cache"], appends ? program_.kv_caches.size() : caches_used_);
    if (appends && cache != caches_used_++)
      saved["cache"].reject("must be the first that is not yet in use");
    return {read_multiple(saved["heads"], program_.kv_caches[cache].kv_heads, model::kMostHeads),
            cache, appends};
  }

  [[nodiscard]] compiler::Convolution read_convolution(const Json& saved) const {
    const std::size_t channels = read_multiple(saved["channels"], kBlock, kWidestBuffer);
    const std::size_t taps = saved["taps"].whole(1, numerics::kMostTaps);
    return {channels, taps, floats(saved["weights"], taps * channels),
            floats_if_any(saved["bias"], channels), saved["has_silu"].boolean()};
  }

  [[nodiscard]] compiler::DeltaRule read_delta_rule(const Json& saved) const {
    const std::size_t key_heads = saved["key_heads"].whole(1, model::kMostHeads);
    const std::size_t value_heads =
        read_multiple(saved["value_heads"], key_heads, model::kMostHeads);
    return {key_heads, read_multiple(saved["key_size"], kBlock, numerics::kLargestDeltaHead),
            value_heads, read_multiple(saved["value_size"], kBlock, numerics::kLargestDeltaHead),
            floats(saved["rates"], value_heads)};
  }

  static compiler::Route read_route(const Json& saved) {
    const std::size_t experts = saved["experts"].whole(1, numerics::kMostExperts);
    return {experts, saved["chosen"].whole(1, std::min(experts, numerics::kMostChosen)),
            saved["renormalises"].boolean()};
  }

  decltype(Operation::kind) read_kind(const Json& saved) {
    const std::string kind = saved["kind"].string();
    if (kind == "matmul") return read_matmul(saved);
    if (kind == "vector") return read_vector(saved);
    if (kind == "head_norm") return read_head_norm(saved);
    if (kind == "attention") return read_attention(saved);
    if (kind == "convolution") return read_convolution(saved);
    if (kind == "delta_rule") return read_delta_rule(saved);
    if (kind == "route") return read_route(saved);
    saved["kind"].unsupported("matmul, vector, attention, convolution, delta_rule and route");
  }

  // Cards may share the layers out, and pass on only the residual stream.
  std::optional<std::size_t> read_layer(const Json& saved, bool is_head) {
    const std::size_t layer =
        is_head ? layers_ : saved.whole(layers_ - (layers_ > 0 ? 1 : 0), layers_);
    if (layer == layers_) {
      ++layers_;
      for (BufferId id = 1; id < held_.size(); ++id) {
        if (!program_.layer_embedding || id != program_.layer_embedding->buffer) held_[id] = 0;
        routes_[id].reset();
      }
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
    const Matmul* const matmul = operation.matmul();
    const auto* const vector = std::get_if<VectorOp>(&operation.kind);
    const std::size_t held = held_[operation.source];
    if (matmul != nullptr ? held != inputs : held < inputs)
      saved["source"].reject(fmt::format("holds {} values at this point, not {}", held, inputs));
    const bool is_in_place = operation.result == operation.source;
    const bool must_be = std::holds_alternative<compiler::Convolution>(operation.kind);
    if (is_in_place != must_be && (vector == nullptr || vector->terms > 1))
      saved["result"].reject(must_be ? "must be the source" : "must not be the source");
    if (results > program_.buffers[operation.result].width)
      saved["result"].reject(fmt::format("is too narrow for {} values", results));
    if (matmul != nullptr && matmul->experts && matmul->experts->routes == operation.result)
      saved["result"].reject("must not be the routes");
    if (vector != nullptr && vector->second) check_second(saved, operation, *vector->second);

    const bool adds = matmul != nullptr ? matmul->epilogue == Epilogue::add_residual
                                        : vector != nullptr && vector->second &&
                                              vector->second->buffer == kResidual;
    if (adds != (operation.result == kResidual) || (adds && results != program_.width()))
      saved["result"].reject("must be the whole residual stream exactly if it adds to that");
    if (!is_in_place) held_[operation.result] = results;
    const auto* const route = std::get_if<compiler::Route>(&operation.kind);
    routes_[operation.result] = route != nullptr ? std::optional(*route) : std::nullopt;
  }

  // Where it overlaps the results, each value must be read by whoever then writes it.
  void check_second(const Json& saved, const Operation& operation,
                    const compiler::SecondOperand& second) const {
    const std::size_t values = program_.results_of(operation);
    if (second.first + values > held_[second.buffer])
      saved["second"].reject("goes past what its buffer holds at this point");
    const auto [low, high] = std::minmax({second.first, operation.first_result()});
    if (second.buffer == operation.result && low != high && high - low < values)
      saved["second"].reject("overlaps the results in part");
  }

  void check_head(const Json& saved, const Operation& head) const {
    const Matmul* const matmul = head.matmul();
    const bool has_own_buffer =
        std::ranges::count(program_.operations, head.result, &Operation::result) == 0;
    if (matmul == nullptr || matmul->experts ||
        (matmul->epilogue != Epilogue::none && matmul->epilogue != Epilogue::soft_cap) ||
        !has_own_buffer || matmul->outputs != numerics::padded(program_.vocabulary))
      saved.reject("comes last, so it must be a matmul into a buffer of logits");
  }

  Program program_;
  std::vector<std::size_t> held_;  // The values in each buffer, after the operations so far.
  std::vector<std::optional<compiler::Route>> routes_;  // For a buffer of routes, their operation.
  std::size_t layers_ = 0;
  std::size_t caches_used_ = 0;
};

}  // namespace

Program read_program(const Json& saved, std::size_t data_bytes) {
  return ProgramReader(data_bytes).read(saved);
}

}  // namespace dtrans::archive
