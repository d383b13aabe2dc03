// RoPE's settings, from config.json and from GGUF. What we lack is refused by name.
#pragma once

#include "base/support/json.h"
#include "formats/model/gguf.h"
#include "formats/model/spec.h"

namespace dtrans::model {

/// What a family takes for keys that are left out.
struct RopeDefaults {
  double base = 10000;
  /// The share of a head that rotates. Without one, the family always rotates whole heads.
  std::optional<double> share = {};
};

RopeSpec read_rope(const Json& config, std::size_t head_size, std::size_t context,
                   const RopeDefaults& defaults);

/// For a config that has a set of `parameters` for each type of layer.
RopeSpec read_rope(const Json& config, const Json& parameters, std::size_t head_size,
                   std::size_t context, const RopeDefaults& defaults);

RopeSpec read_rope(const Gguf& gguf, TensorList& tensors, std::size_t head_size);

/// With LongRoPE, it is the original context, for which the short factors serve.
std::size_t default_context_for(const RopeSpec& rope);

}  // namespace dtrans::model
