// A tokenizer, as the Engine sees it.
#pragma once

#include "engine/vocabulary.h"
#include "formats/tokenizer/pipeline.h"

namespace dtrans::grammar {

/// `size` is the model's count of logits. It costs nothing until a grammar is matched.
std::shared_ptr<const engine::Vocabulary> make_vocabulary(
    std::shared_ptr<const tokenizer::Pipeline> pipeline, std::size_t size);

}  // namespace dtrans::grammar
