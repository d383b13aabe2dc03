// tokenizer.json's `decoder`: the bytes that each token stands for.
#pragma once

#include <string>
#include <vector>

#include "base/support/json.h"
#include "formats/tokenizer/normalizer.h"

namespace dtrans::tokenizer {

struct Decoder {
  std::vector<Rewrite> rewrites;  ///< Each is applied to one token's spelling.
  bool drops_first_space = false;
};

Decoder read_decoder(const Json& decoder);
Decoder byte_level_decoder();

/// `<0x41>` is the byte `A`; any other spelling is itself.
std::string decode_byte_token(const std::string& spelling);

}  // namespace dtrans::tokenizer
