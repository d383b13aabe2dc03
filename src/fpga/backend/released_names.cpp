#include "fpga/backend/released_names.h"

#include <algorithm>

#include "dtrans/accelerator.h"
#include "fpga/backend/isa.h"

namespace dtrans {
namespace {

using Spelling = std::string_view isa::NamePair::*;

std::string respell(std::string_view text, Spelling from, Spelling to) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz0123456789_";
  std::string result;
  while (!text.empty()) {
    const std::string_view word =
        text.substr(0, std::max<std::size_t>(text.find_first_not_of(kLetters), 1));
    const auto* const pair = std::ranges::find(isa::kReleasedNames, word, from);
    result += pair == isa::kReleasedNames.end() ? word : pair->*to;
    text.remove_prefix(word.size());
  }
  return result;
}

}  // namespace

std::string backend::with_released_names(std::string_view text) {
  return respell(text, &isa::NamePair::first, &isa::NamePair::second);
}

std::string with_usual_names(std::string_view text) {
  return respell(text, &isa::NamePair::second, &isa::NamePair::first);
}

}  // namespace dtrans
