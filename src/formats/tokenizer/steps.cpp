#include "formats/tokenizer/steps.h"

namespace dtrans::tokenizer {

std::vector<Json> steps_of(const Json& stage, std::string_view list_key) {
  constexpr std::size_t kMostSteps = 64;
  if (stage.is_null()) return {};
  if (stage["type"].string() != "Sequence") return {stage};
  std::vector<Json> steps;
  for (const Json& member : stage[list_key].elements()) {
    for (Json& step : steps_of(member, list_key)) steps.push_back(std::move(step));
    if (steps.size() > kMostSteps) stage.reject("has more than the limit of 64 steps");
  }
  return steps;
}

Pattern read_pattern(const Json& pattern) {
  return pattern.has("Regex") ? Pattern::regex(pattern["Regex"].string())
                              : Pattern::literal(pattern["String"].string());
}

Metaspace read_metaspace(const Json& step) {
  using Prefix = Metaspace::Prefix;
  Metaspace metaspace{step["replacement"].string(), Prefix::always, step["split"].boolean_or(true)};
  if (metaspace.replacement.empty()) step["replacement"].reject("is empty");
  const std::string scheme = step["prepend_scheme"].string_or("always");
  if (scheme == "never" || !step["add_prefix_space"].boolean_or(true)) {
    metaspace.prefix = Prefix::never;
  } else if (scheme == "first") {
    metaspace.prefix = Prefix::first;
  } else if (scheme != "always") {
    step["prepend_scheme"].unsupported("always, first and never");
  }
  return metaspace;
}

}  // namespace dtrans::tokenizer
