// GPT-2's alphabet, which spells each byte as a printable character.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dtrans::tokenizer {

std::string to_byte_level(std::string_view bytes);

/// Nothing if `spelling` has a character outside the alphabet.
std::optional<std::string> from_byte_level(std::string_view spelling);

}  // namespace dtrans::tokenizer
