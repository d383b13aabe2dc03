#include "formats/archive/manifest.h"

#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "compiler/lowering/compile.h"

namespace dtrans::archive {
namespace {

using model::Shape;

struct Size {
  const char* key;
  std::size_t Shape::*field;
  std::size_t most;
};

constexpr auto kSizes = std::to_array<Size>({
    {"layers", &Shape::layers, model::kMostLayers},
    {"width", &Shape::width, model::kLargestWidth},
    {"feed_forward", &Shape::hidden, numerics::kLongestRow},
    {"heads", &Shape::heads, model::kMostHeads},
    {"kv_heads", &Shape::kv_heads, model::kMostHeads},
    {"head_size", &Shape::head_size, numerics::kLargestHead},
    {"vocabulary", &Shape::vocabulary, model::kLargestVocabulary},
    {"context", &Shape::context, model::kLongestDeclaredContext},
});

constexpr auto kFlags = std::to_array<std::pair<const char*, bool Shape::*>>({
    {"qkv_bias", &Shape::qkv_bias},
    {"attention_output_bias", &Shape::attention_output_bias},
    {"feed_forward_bias", &Shape::feed_forward_bias},
    {"tied_head", &Shape::tied_head},
});

Shape read_shape(const Json& saved) {
  Shape shape;
  shape.architecture = saved["architecture"].string();
  if (shape.architecture == "gpt2") shape.make_gpt2();
  for (const auto& [key, field, most] : kSizes) shape.*field = saved[key].whole(1, most);
  for (const auto& [key, field] : kFlags) shape.*field = saved[key].boolean();
  shape.norm_epsilon = saved["norm_epsilon"].number(0, 1);
  if (const std::string problem = shape.problem_with_heads(); !problem.empty())
    saved["heads"].reject(problem);
  return shape;
}

DType read_dtype(const Json& saved) {
  for (const DType dtype : {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32}) {
    if (name_of(dtype) == saved.string()) return dtype;
  }
  saved.unsupported("int8, int4, f16, bf16 and f32");
}

// The operations follow from the shape, so only the places of their data are taken on trust.
void place_regions(const Json& regions, std::size_t data_bytes, compiler::Program& program) {
  for (const auto& [name, region] : compiler::regions_of(program)) {
    const Json saved = regions[name];
    region->offset = saved["offset"].whole(0, data_bytes);
    const std::size_t bytes = saved["bytes"].whole(0, data_bytes - region->offset);
    if (bytes < region->bytes) saved["bytes"].reject("is too few for the model's shape");
    if (region->offset % numerics::kBlock != 0) saved["offset"].reject("must be a multiple of 64");
  }
  if (program.embedding.shares_head)
    program.embedding.tokens = std::get<compiler::Linear>(program.operations.back()).weights;
  program.data_bytes = data_bytes;
}

Token read_token(const Json& saved) {
  return static_cast<Token>(saved.whole(0, std::numeric_limits<Token>::max()));
}

}  // namespace

std::string write_manifest(const Contents& contents) {
  compiler::Program program = contents.program;
  nlohmann::ordered_json manifest = {{"dtype", name_of(program.dtype)},
                                     {"context", program.context}};
  auto& shape = manifest["shape"];
  shape["architecture"] = contents.shape.architecture;
  for (const Size& size : kSizes) shape[size.key] = contents.shape.*size.field;
  for (const auto& [key, field] : kFlags) shape[key] = contents.shape.*field;
  shape["norm_epsilon"] = program.norm.epsilon;

  if (contents.special.bos) manifest["bos"] = *contents.special.bos;
  manifest["eos"] = contents.special.eos;
  manifest["chat_template"] = contents.chat_template;
  for (const compiler::Operation& operation : program.operations)
    manifest["operations"][compiler::operation_name(operation)] = describe(program, operation);
  for (const auto& [name, region] : compiler::regions_of(program))
    manifest["regions"][name] = {{"offset", region->offset}, {"bytes", region->bytes}};
  return manifest.dump();
}

Contents read_manifest(const Json& manifest, std::size_t data_bytes) {
  Contents contents;
  contents.shape = read_shape(manifest["shape"]);
  contents.program = compiler::plan(
      contents.shape, read_dtype(manifest["dtype"]),
      manifest["context"].whole(1, std::min(contents.shape.context, numerics::kLongestContext)));
  place_regions(manifest["regions"], data_bytes, contents.program);
  if (manifest.has("bos")) contents.special.bos = read_token(manifest["bos"]);
  for (const Json& token : manifest["eos"].elements())
    contents.special.eos.push_back(read_token(token));
  contents.chat_template = manifest["chat_template"].string();
  return contents;
}

}  // namespace dtrans::archive
