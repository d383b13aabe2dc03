// The tokenizer in a GGUF file's keys.
#pragma once

#include "formats/model/gguf.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::tokenizer {

Pipeline from_gguf(const model::Gguf& gguf);

}  // namespace dtrans::tokenizer
