// A SentencePiece `.model`, and llama2.c's `tokenizer.bin`, which is exported from one.
#pragma once

#include <string_view>

#include "base/support/file.h"
#include "formats/tokenizer/pieces.h"

namespace dtrans::tokenizer {

bool starts_like_sentencepiece(std::string_view start);
Pipeline from_sentencepiece(const File& file, Departures departures = {});

bool starts_like_llama2c(std::string_view start);
Pipeline from_llama2c(const File& file);

}  // namespace dtrans::tokenizer
