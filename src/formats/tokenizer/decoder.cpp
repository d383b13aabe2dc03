#include "formats/tokenizer/decoder.h"

#include <charconv>

#include "base/support/strings.h"
#include "formats/tokenizer/byte_level.h"
#include "formats/tokenizer/steps.h"

namespace dtrans::tokenizer {
namespace {

std::string decode_byte_level(const std::string& spelling) {
  return from_byte_level(spelling).value_or(spelling);
}

}  // namespace

std::string decode_byte_token(const std::string& spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>'))
    return spelling;
  unsigned char byte = 0;
  const char* const end = &spelling.back();
  if (std::from_chars(end - 2, end, byte, 16).ptr != end) return spelling;
  return {static_cast<char>(byte)};
}

Decoder byte_level_decoder() { return {{decode_byte_level}}; }

Decoder read_decoder(const Json& decoder) {
  if (decoder.is_null()) decoder.unsupported("tokenizers that say how to decode");
  Decoder result;
  bool has_raw_bytes = false;  // After which a token need not be UTF-8, as patterns require.
  for (const Json& step : steps_of(decoder, "decoders")) {
    const std::string type = step["type"].string();
    if (type == "ByteLevel" || type == "ByteFallback") {
      result.rewrites.emplace_back(type == "ByteLevel" ? decode_byte_level : decode_byte_token);
      has_raw_bytes = true;
    } else if (type == "Replace" && !has_raw_bytes) {
      result.rewrites.push_back(read_replace(step));
    } else if (type == "Metaspace") {
      const Metaspace metaspace = read_metaspace(step);
      result.rewrites.emplace_back([mark = metaspace.replacement](const std::string& spelling) {
        return replace_all(spelling, mark, " ");
      });
      result.drops_first_space = metaspace.prefix != Metaspace::Prefix::never;
    } else if (type == "Strip") {
      if (step["content"].string() != " " || step["stop"].whole_or(0, 0, 1000) != 0) {
        step.unsupported("stripping one leading space");
      }
      result.drops_first_space = step["start"].whole_or(0, 0, 1) == 1;
    } else if (type != "Fuse") {
      step["type"].unsupported(
          "the decoders Replace, then ByteFallback, ByteLevel, Fuse, Metaspace and Strip");
    }
  }
  return result;
}

}  // namespace dtrans::tokenizer
