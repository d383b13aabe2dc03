#include "formats/archive/manifest.h"

#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "formats/archive/saved_program.h"

namespace dtrans::archive {
namespace {

using model::Summary;

constexpr auto kSummarySizes = std::to_array<std::pair<const char*, std::size_t Summary::*>>({
    {"parameters", &Summary::parameters},
    {"layers", &Summary::layers},
    {"width", &Summary::width},
    {"feed_forward", &Summary::feed_forward},
    {"heads", &Summary::heads},
    {"kv_heads", &Summary::kv_heads},
    {"head_size", &Summary::head_size},
});

Token read_token(const Json& saved) {
  return static_cast<Token>(saved.whole(0, std::numeric_limits<Token>::max()));
}

}  // namespace

std::string write_manifest(const Contents& contents) {
  nlohmann::ordered_json manifest;
  auto& summary = manifest["summary"];
  summary["architecture"] = contents.summary.architecture;
  for (const auto& [key, field] : kSummarySizes) summary[key] = contents.summary.*field;
  if (contents.special.bos) manifest["bos"] = *contents.special.bos;
  manifest["eos"] = contents.special.eos;
  if (contents.special.tokenizer_bos) manifest["tokenizer_bos"] = *contents.special.tokenizer_bos;
  if (contents.special.tokenizer_eos) manifest["tokenizer_eos"] = *contents.special.tokenizer_eos;
  manifest["chat_template"] = contents.chat_template;
  if (!contents.sampling_settings.empty())
    manifest["generation_config"] = contents.sampling_settings;
  manifest["program"] = write_program(contents.program);
  return manifest.dump();
}

Contents read_manifest(const Json& manifest, std::size_t data_bytes) {
  constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 52;
  Contents contents;
  contents.summary.architecture = manifest["summary"]["architecture"].string();
  for (const auto& [key, field] : kSummarySizes)
    contents.summary.*field = manifest["summary"][key].whole(1, kLargestSize);
  if (manifest.has("bos")) contents.special.bos = read_token(manifest["bos"]);
  for (const Json& token : manifest["eos"].elements())
    contents.special.eos.push_back(read_token(token));
  if (manifest.has("tokenizer_bos"))
    contents.special.tokenizer_bos = read_token(manifest["tokenizer_bos"]);
  if (manifest.has("tokenizer_eos"))
    contents.special.tokenizer_eos = read_token(manifest["tokenizer_eos"]);
  contents.chat_template = manifest["chat_template"].string();
  for (const auto& [key, value] : manifest["generation_config"].members())
    contents.sampling_settings.emplace(key, value.string());
  contents.program = read_program(manifest["program"], data_bytes);
  return contents;
}

}  // namespace dtrans::archive
