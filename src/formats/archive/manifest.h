// The JSON in a `.dtrans` file, which says what its bytes are. See docs/dtrans-files.md.
#pragma once

#include <string>

#include "base/support/json.h"
#include "compiler/ir/program.h"
#include "formats/model/model.h"

namespace dtrans::archive {

/// All that a compiled model is, but its tokenizer.
struct Contents {
  model::Summary summary;
  compiler::Program program;
  model::SpecialTokens special;
  std::string chat_template;
  model::SamplingSettings sampling_settings = {};
};

std::string write_manifest(const Contents& contents);

/// The program has no data yet; each of its regions lies within `data_bytes`.
Contents read_manifest(const Json& manifest, std::size_t data_bytes);

}  // namespace dtrans::archive
