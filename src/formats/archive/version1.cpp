// This says what version 1 meant, so it uses nothing of the compiler, and must not follow it.
#include "formats/archive/version1.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/support/counting.h"

namespace dtrans::archive {
namespace {

using nlohmann::json;

// Version 1 had two kinds of model. GPT-2's has LayerNorm, whose shift is a bias of the next
// matrix, GELU and learned positions. Every other has RMSNorm, SwiGLU and RoPE.
class Version1 {
 public:
  explicit Version1(Json manifest) : manifest_(std::move(manifest)) {}

  json migrated() && {
    json result = {{"summary", summary()},
                   {"eos", copy(manifest_["eos"])},
                   {"chat_template", manifest_["chat_template"].string()},
                   {"program", program()}};
    if (manifest_.has("bos")) result["bos"] = copy(manifest_["bos"]);
    return result;
  }

 private:
  static std::size_t padded(std::size_t size) { return round_up(size, 64); }
  static json copy(const Json& value) { return json::parse(value.text()); }

  [[nodiscard]] json region(const std::string& name) const {
    const Json saved = manifest_["regions"][name];
    constexpr std::uint64_t kMost = std::uint64_t{1} << 52;
    return {{"offset", saved["offset"].whole(0, kMost)}, {"bytes", saved["bytes"].whole(0, kMost)}};
  }

  [[nodiscard]] json summary() const {
    const auto matrix = [](std::size_t outputs, std::size_t inputs, bool bias) {
      return outputs * (inputs + (bias ? 1 : 0));
    };
    const std::size_t norm = is_gpt2_ ? 2 * width_ : width_;
    const std::size_t layer = 2 * norm +
                              matrix((heads_ + 2 * kv_heads_) * head_size_, width_, qkv_bias_) +
                              matrix(width_, heads_ * head_size_, output_bias_) +
                              matrix(is_gpt2_ ? hidden_ : 2 * hidden_, width_, feed_forward_bias_) +
                              matrix(width_, hidden_, feed_forward_bias_);
    const std::size_t rows = (is_tied_ ? 1 : 2) * vocabulary_ + (is_gpt2_ ? context_ : 0);
    return {{"architecture", shape_["architecture"].string()},
            {"parameters", layers_ * layer + norm + rows * width_},
            {"layers", layers_},
            {"width", width_},
            {"feed_forward", hidden_},
            {"heads", heads_},
            {"kv_heads", kv_heads_},
            {"head_size", head_size_}};
  }

  struct Side {
    const char* buffer;
    std::size_t size;
  };

  json& add_matmul(std::optional<std::size_t> layer, const char* name, Side from, Side to,
                   const char* epilogue, bool has_bias) {
    const std::string regions = layer ? fmt::format("layer{}.{}", *layer, name) : name;
    json it = {{"name", name},
               {"kind", "matmul"},
               {"source", from.buffer},
               {"result", to.buffer},
               {"inputs", from.size},
               {"outputs", to.size},
               {"scales", region(regions + ".scales")},
               {"weights", region(regions + ".weights")},
               {"epilogue", epilogue}};
    if (layer) it["layer"] = *layer;
    const bool has_norm = std::string_view(from.buffer) == "residual";
    if (has_norm) {
      it["prologue"] = {{"gain", region(regions + ".gain")},
                        {"inverse_width", 1 / static_cast<float>(width_)},
                        {"epsilon", std::max(static_cast<float>(epsilon_), 0x1p-40F)}};
    }
    if (has_bias || (has_norm && is_gpt2_)) it["bias"] = region(regions + ".bias");
    return operations_.emplace_back(std::move(it));
  }

  json program() {
    const std::size_t head_size = padded(head_size_);
    const Side residual{"residual", padded(width_)};
    const Side qkv{"qkv", (heads_ + 2 * kv_heads_) * head_size};
    const Side attended{"attended", heads_ * head_size};
    const Side hidden{"hidden", padded(hidden_)};
    const Side logits{"logits", padded(vocabulary_)};
    json it = {{"dtype", manifest_["dtype"].string()},
               {"vocabulary", vocabulary_},
               {"context", manifest_["context"].whole(1, context_)},
               {"embedding", embedding()}};
    for (const auto& [name, width] : {residual, qkv, attended, hidden, logits})
      it["buffers"].push_back({{"name", name}, {"width", width}});
    if (!is_gpt2_)
      it["rope_tables"].push_back({{"head_size", head_size}, {"angles", region("rotary")}});

    for (std::size_t layer = 0; layer < layers_; ++layer) {
      it["kv_caches"].push_back({{"kv_heads", kv_heads_}, {"head_size", head_size}});
      add_matmul(layer, "qkv", residual, qkv, is_gpt2_ ? "none" : "rope", qkv_bias_)["rope"] = {
          {"table", 0}, {"values", (heads_ + kv_heads_) * head_size}};
      operations_.push_back({{"name", "attend"},
                             {"layer", layer},
                             {"kind", "attention"},
                             {"source", qkv.buffer},
                             {"result", attended.buffer},
                             {"heads", heads_},
                             {"cache", layer}});
      add_matmul(layer, "attention_output", attended, residual, "add_residual", output_bias_);
      add_matmul(layer, "up", residual, {hidden.buffer, is_gpt2_ ? hidden.size : 2 * hidden.size},
                 is_gpt2_ ? "gelu" : "swiglu", feed_forward_bias_);
      add_matmul(layer, "down", hidden, residual, "add_residual", feed_forward_bias_);
    }
    add_matmul(std::nullopt, "head", residual, logits, "none", false);
    it["operations"] = std::move(operations_);
    return it;
  }

  [[nodiscard]] json embedding() const {
    const bool is_quantised = manifest_["dtype"].string().starts_with("int");
    json it = {{"tokens", region(is_tied_ && !is_quantised ? "head.weights" : "embedding.tokens")},
               {"centred_width", is_gpt2_ ? width_ : 0}};
    if (is_quantised) it["scales"] = region("embedding.scales");
    if (is_gpt2_) it["positions"] = region("embedding.positions");
    return it;
  }

  Json manifest_;
  Json shape_ = manifest_["shape"];
  bool is_gpt2_ = shape_["architecture"].string() == "gpt2";
  std::size_t layers_ = shape_["layers"].whole(1, 1024);
  std::size_t width_ = shape_["width"].whole(1, 16384);
  std::size_t hidden_ = shape_["feed_forward"].whole(1, 65536);
  std::size_t heads_ = shape_["heads"].whole(1, 1024);
  std::size_t kv_heads_ = shape_["kv_heads"].whole(1, 1024);
  std::size_t head_size_ = shape_["head_size"].whole(1, 256);
  std::size_t vocabulary_ = shape_["vocabulary"].whole(1, 1 << 21);
  std::size_t context_ = shape_["context"].whole(1, 1 << 30);
  bool qkv_bias_ = shape_["qkv_bias"].boolean();
  bool output_bias_ = shape_["attention_output_bias"].boolean();
  bool feed_forward_bias_ = shape_["feed_forward_bias"].boolean();
  bool is_tied_ = shape_["tied_head"].boolean();
  double epsilon_ = shape_["norm_epsilon"].number(0, 1);
  json operations_ = json::array();
};

}  // namespace

std::string migrate_version1(const Json& manifest) { return Version1(manifest).migrated().dump(); }

}  // namespace dtrans::archive
