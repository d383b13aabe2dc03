#include "formats/model/rope_settings.h"

#include <cmath>

#include "base/support/fail.h"
#include "base/support/utf8.h"

namespace dtrans::model {
namespace {

using Kind = RopeScaling::Kind;

constexpr double kLargestFactor = 1e6;
// Divides a frequency to nothing.
constexpr float kNoRotation = 1e30F;

double yarn_magnitude(double factor, double scale = 1) {
  return factor <= 1 ? 1 : 0.1 * scale * numerics::log(factor) + 1;
}

void read_llama3(const Json& keys, RopeScaling& it) {
  it.kind = Kind::llama3;
  it.factor = keys["factor"].number(1, kLargestFactor);
  it.low_frequency_factor = keys["low_freq_factor"].number(1e-3, kLargestFactor);
  it.high_frequency_factor =
      keys["high_freq_factor"].number(it.low_frequency_factor, kLargestFactor);
  it.original_context = keys["original_max_position_embeddings"].number(1, 1e9);
}

// Returns the factor, which by default is how far the context has grown.
double read_contexts(const Json& config, const Json& keys, std::size_t positions, RopeScaling& it) {
  constexpr const char* kOriginal = "original_max_position_embeddings";
  const auto context = static_cast<double>(positions);
  it.original_context =
      (config.has(kOriginal) ? config : keys)[kOriginal].number_or(std::max(context, 2.0), 2, 2e9);
  return keys["factor"].number_or(std::max(context / it.original_context, 1.0), 1, kLargestFactor);
}

void read_yarn(const Json& keys, double factor, RopeSpec& rope) {
  rope.scaling.kind = Kind::yarn;
  rope.scaling.factor = factor;
  rope.scaling.beta_fast = keys["beta_fast"].number_or(32, 1e-3, kLargestFactor);
  rope.scaling.beta_slow = keys["beta_slow"].number_or(1, 1e-3, kLargestFactor);
  rope.scaling.truncates = keys["truncate"].boolean_or(true);
  const double scale = keys["mscale"].number_or(0, 0, 100);
  const double all_scale = keys["mscale_all_dim"].number_or(0, 0, 100);
  const double usual = scale > 0 && all_scale > 0
                           ? yarn_magnitude(factor, scale) / yarn_magnitude(factor, all_scale)
                           : yarn_magnitude(factor);
  rope.magnitude = keys["attention_factor"].number_or(usual, 1e-2, 100);
}

void read_longrope(const Json& keys, double factor, RopeSpec& rope) {
  const auto divisors_of = [](const Json& list) {
    std::vector<float> divisors;
    for (const Json& it : list.elements())
      divisors.push_back(static_cast<float>(it.number(kLeastRopeDivisor, kLargestFactor)));
    if (divisors.empty()) list.reject("must hold a factor for each pair");
    return divisors;
  };
  rope.scaling.kind = Kind::longrope;
  rope.divisors = divisors_of(keys["short_factor"]);
  rope.long_divisors = divisors_of(keys["long_factor"]);
  rope.magnitude = keys["attention_factor"].number_or(
      std::sqrt(1 + numerics::log(factor) / numerics::log(rope.scaling.original_context)), 1e-2,
      100);
}

// Gemma 4's frequency divisors are past what a weight may be, so this reads them itself.
std::vector<float> read_divisors(TensorList& tensors, const std::string& name, std::size_t pairs) {
  if (!tensors.has(name)) return {};
  const StoredTensor& stored = tensors.stored(name);
  std::ignore = stored.as_tensor({pairs});
  std::vector<std::byte> bytes(stored.bytes);
  stored.file->read_at(stored.offset, bytes);
  std::vector<float> divisors(pairs);
  stored.encoding->decode(bytes.data(), divisors);
  for (const float divisor : divisors) {
    if (!(divisor >= kLeastRopeDivisor)) {
      fail(ErrorKind::bad_input, "tensor {} holds {}, but must slow RoPE's frequencies",
           quote(name), divisor);
    }
  }
  return divisors;
}

void read_yarn(const Gguf& gguf, const std::string& own, double factor, RopeSpec& rope) {
  for (const char* key : {"yarn_log_multiplier", "yarn_ext_factor"}) {
    if (gguf.has(own + key)) gguf.unsupported(own + key, "YaRN without it");
  }
  rope.scaling = {.kind = Kind::yarn,
                  .factor = factor,
                  .original_context = gguf.number(own + "original_context_length", 2, 2e9),
                  .beta_fast = gguf.number(own + "yarn_beta_fast", 1e-3, kLargestFactor, 32),
                  .beta_slow = gguf.number(own + "yarn_beta_slow", 1e-3, kLargestFactor, 1),
                  .truncates = gguf.whole(own + "yarn_truncate", 0, 1, 1) == 1};
  rope.magnitude *= gguf.number(own + "yarn_attn_factor", 1e-2, 100, yarn_magnitude(factor));
}

}  // namespace

RopeSpec read_rope(const Json& config, std::size_t head_size, std::size_t context,
                   const RopeDefaults& defaults) {
  const Json keys = config[config["rope_scaling"].is_null() ? "rope_parameters" : "rope_scaling"];
  return read_rope(config, keys, head_size, context, defaults);
}

// transformers 5 gathers in `rope_parameters` what earlier versions kept in separate keys.
RopeSpec read_rope(const Json& config, const Json& parameters, std::size_t head_size,
                   std::size_t context, const RopeDefaults& defaults) {
  const auto setting = [&](const char* key) {
    if (parameters.has(key)) return parameters[key];
    return config["rope_parameters"].has(key) ? config["rope_parameters"][key] : config[key];
  };
  if (config["rope_interleaved"].boolean_or(false)) config["rope_interleaved"].unsupported("false");
  RopeSpec rope{setting("rope_theta").number_or(defaults.base, 1, 1e12)};

  const Json type =
      parameters[parameters.has("type") && !parameters.has("rope_type") ? "type" : "rope_type"];
  const std::string name = parameters.has("factor") ? type.string() : type.string_or("default");
  const Json share = setting("partial_rotary_factor");
  const auto rotated = static_cast<std::size_t>(share.number_or(defaults.share.value_or(1), 0, 1) *
                                                static_cast<double>(head_size));
  if (name == "proportional") {
    // The pairs and the frequencies are a whole head's, and the slowest stand still.
    rope.scaling = {Kind::linear, parameters["factor"].number_or(1, 1, kLargestFactor)};
    rope.divisors.assign(rotated / 2, 1);
    rope.divisors.resize(head_size / 2, kNoRotation);
    return rope;
  }
  if (rotated != head_size && !defaults.share) share.unsupported("1");
  if (rotated != head_size) rope.rotated = rotated;

  // Phi-3's first configs have two other names for LongRoPE.
  if (name == "longrope" || name == "su" || (name == "yarn" && parameters.has("long_factor"))) {
    read_longrope(parameters, read_contexts(config, parameters, context, rope.scaling), rope);
  } else if (name == "yarn") {
    if (rope.base < 2) setting("rope_theta").reject("must be 2 or more for YaRN");
    read_yarn(parameters, read_contexts(config, parameters, context, rope.scaling), rope);
  } else if (name == "llama3") {
    read_llama3(parameters, rope.scaling);
  } else if (name == "linear") {
    rope.scaling = {Kind::linear, parameters["factor"].number(1, kLargestFactor)};
  } else if (name != "default") {
    type.unsupported(
        "the rope_scaling types default, linear, llama3, yarn, longrope and proportional");
  }
  return rope;
}

RopeSpec read_rope(const Gguf& gguf, TensorList& tensors, std::size_t head_size) {
  const std::string own = gguf.string("general.architecture") + ".rope.";
  const std::string scaling = own + "scaling.";
  const std::string type = gguf.string(scaling + "type", "linear");
  RopeSpec rope{.base = gguf.number(own + "freq_base", type == "yarn" ? 2 : 1, 1e12, 10000),
                .magnitude = gguf.number(scaling + "attn_factor", 1e-2, 100, 1)};
  const std::size_t rotated = gguf.whole(own + "dimension_count", 0, kLargestWidth, head_size);
  if (rotated != head_size) rope.rotated = rotated;
  rope.divisors = read_divisors(tensors, "rope_freqs.weight", rotated / 2);

  const double factor = gguf.number(scaling + "factor", 0, kLargestFactor,
                                    gguf.number(own + "scale_linear", 0, kLargestFactor, 0));
  if (tensors.has("rope_factors_long.weight")) {
    std::ignore = tensors.stored("rope_factors_short.weight");
    rope.scaling = {.kind = Kind::longrope,
                    .original_context = gguf.number(scaling + "original_context_length", 2, 2e9)};
    rope.divisors = read_divisors(tensors, "rope_factors_short.weight", rotated / 2);
    rope.long_divisors = read_divisors(tensors, "rope_factors_long.weight", rotated / 2);
  } else if (type == "yarn") {
    read_yarn(gguf, scaling, std::max(factor, 1.0), rope);
  } else if (type == "linear") {
    if (factor > 1) rope.scaling = {Kind::linear, factor};
  } else if (type != "none") {
    gguf.unsupported(scaling + "type", "none, linear, yarn, and longrope with its factors");
  }
  return rope;
}

std::size_t default_context_for(const RopeSpec& rope) {
  return rope.scaling.kind == Kind::longrope
             ? static_cast<std::size_t>(rope.scaling.original_context)
             : kLongestDeclaredContext;
}

}  // namespace dtrans::model
