// Finds a model's family, and has it read the model.
#pragma once

#include "base/support/folder.h"
#include "formats/model/checkpoint.h"
#include "formats/model/gguf.h"
#include "formats/model/model.h"

namespace dtrans::families {

// These refuse, by name, any feature that would change the result and that we lack.
model::Spec read_spec(Folder& folder);
model::Model open_model(Folder& folder, const model::Amend& amend = nullptr);
model::Model open_model(const model::Gguf& gguf);

/// Works for any architecture, so that any model's text can be tokenized.
model::SpecialTokens read_special_tokens(Folder& folder);

}  // namespace dtrans::families
