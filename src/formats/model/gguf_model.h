// A GGUF file as a Model: what its keys and its tensors' names mean.
#pragma once

#include "formats/model/gguf.h"
#include "formats/model/model.h"

namespace dtrans::model {

/// Refuses, by name, any feature that would change the result and that we lack.
Model open_model(const Gguf& gguf);

SpecialTokens read_special_tokens(const Gguf& gguf);

}  // namespace dtrans::model
