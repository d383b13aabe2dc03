// Hugging Face's config.json, and the files of settings beside it.
#pragma once

#include <string>

#include "base/support/folder.h"
#include "formats/model/model.h"

namespace dtrans::model {

/// Refuses, by name, any feature that would change the result and that we lack.
Shape read_shape(Folder& folder);

/// Works for any architecture, so that any model's text can be tokenized.
SpecialTokens read_special_tokens(Folder& folder);

/// The Jinja source, or nothing if the model has none.
std::string read_chat_template(Folder& folder);

}  // namespace dtrans::model
