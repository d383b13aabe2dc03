// Hugging Face's config.json and generation_config.json.
#pragma once

#include <optional>
#include <vector>

#include "dtrans/types.h"
#include "model/shape.h"
#include "support/folder.h"

namespace dtrans::model {

/// Refuses, by name, any feature that would change the result and that we lack.
Shape read_shape(Folder& folder);

struct SpecialTokens {
  std::optional<Token> bos;
  std::vector<Token> eos;
};

/// Works for any architecture, so that any model's text can be tokenized.
SpecialTokens read_special_tokens(Folder& folder);

}  // namespace dtrans::model
