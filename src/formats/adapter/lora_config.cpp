#include "formats/adapter/lora_config.h"

#include <fmt/core.h>

#include <cmath>

namespace dtrans::adapter {
namespace {

constexpr double kLargestAlpha = 1e9;

bool is_set(const Json& value) {
  const std::string text = value.text();
  return text != "null" && text != "false" && text != "{}" && text != "[]";
}

void require_supported(const Json& config) {
  if (config["peft_type"].string() != "LORA") config["peft_type"].unsupported("LORA");
  for (const char* key : {"alora_invocation_tokens", "arrow_config", "kasa_config",
                          "layer_replication", "megatron_config", "target_parameters",
                          "trainable_token_indices", "use_bdlora", "use_qalora"}) {
    if (is_set(config[key])) config[key].unsupported("LoRA, rsLoRA and DoRA without it");
  }
  // The other ways to start an adapter, such as PiSSA, change the base's weights too.
  const Json start = config["init_lora_weights"];
  if (start.is_string() && start.string() != "gaussian" && start.string() != "eva" &&
      start.string() != "orthogonal") {
    start.unsupported(
        "true, false, gaussian, eva and orthogonal; PEFT can save others as plain LoRA");
  }
}

}  // namespace

LoraConfig::LoraConfig(const Json& config)
    : alpha_(config["lora_alpha"].number_or(8, -kLargestAlpha, kLargestAlpha)),
      uses_rslora_(config["use_rslora"].boolean_or(false)),
      uses_dora_(config["use_dora"].boolean_or(false)) {
  require_supported(config);
  for (const auto& [key, alpha] : config["alpha_pattern"].members()) {
    alpha_patterns_.emplace_back(tokenizer::Pattern::regex(fmt::format(R"(\A(.*\.)?({})$)", key)),
                                 alpha.number(-kLargestAlpha, kLargestAlpha));
  }
}

float LoraConfig::scale_of(const std::string& module, std::size_t rank) const {
  double alpha = alpha_;
  for (const auto& [pattern, own_alpha] : alpha_patterns_) {
    if (pattern.find_all(module).empty()) continue;
    alpha = own_alpha;
    break;
  }
  const auto divisor = static_cast<double>(rank);
  return static_cast<float>(alpha / (uses_rslora_ ? std::sqrt(divisor) : divisor));
}

}  // namespace dtrans::adapter
