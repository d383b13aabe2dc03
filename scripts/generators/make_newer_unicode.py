"""Writes src/formats/tokenizer/newer_unicode.h.

Debian 12's PCRE2 knows Unicode 14, like Python 3.11, while the `tokenizers` package knows a later
version. This asks the package for the class of every character and lists those that differ.
"""

import sys
import unicodedata
from pathlib import Path

import tokenizers
from tokenizers import Regex, pre_tokenizers

OUTPUT = Path(__file__).resolve().parents[2] / "src/formats/tokenizer/newer_unicode.h"
CLASSES = ["Lu", "Ll", "Lt", "Lm", "Lo", "Nd", "Nl", "No", "M", "P", "S"]
CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
# PCRE2 counts the Mongolian vowel separator as white space; Unicode has not since 6.3.
NOT_SPACES = {0x180E: 0x200B}


def members(name: str) -> set[str]:
    split = pre_tokenizers.Split(Regex(rf"\p{{{name}}}"), "removed")
    others = "".join(piece for piece, _ in split.pre_tokenize_str("".join(CHARACTERS)))
    return set(CHARACTERS) - set(others)


def stand_ins() -> dict[int, int]:
    table = dict(NOT_SPACES)
    for name in CLASSES:
        known = [c for c in CHARACTERS if unicodedata.category(c).startswith(name)]
        first_of_length = {len(c.encode()): c for c in reversed(known)}
        for character in members(name) - set(known):
            table[ord(character)] = ord(first_of_length[len(character.encode())])
    return table


def as_ranges(table: dict[int, int]) -> list[list[int]]:
    ranges: list[list[int]] = []
    for code, stand_in in sorted(table.items()):
        if ranges and ranges[-1][1:] == [code - 1, stand_in]:
            ranges[-1][1] = code
        else:
            ranges.append([code, code, stand_in])
    return ranges


def main() -> None:
    if unicodedata.unidata_version != "14.0.0":
        sys.exit("this needs Python 3.11, whose Unicode tables are version 14")
    cells = ["{{0x{:05X}, 0x{:05X}, 0x{:05X}}},".format(*row) for row in as_ranges(stand_ins())]
    rows = "\n".join("    " + " ".join(cells[i : i + 3]) for i in range(0, len(cells), 3))
    OUTPUT.write_text(f"""\
// Do not edit: `scripts/generate newer_unicode` made this from tokenizers {tokenizers.__version__}.
#pragma once

#include <array>

namespace dtrans::tokenizer {{

/// Characters that PCRE2 10.42 misclassifies, and an older one of their class and UTF-8 length.
struct StandIn {{
  char32_t first;
  char32_t last;
  char32_t stand_in;
}};

// clang-format off
inline constexpr auto kStandIns = std::to_array<StandIn>({{
{rows}
}});
// clang-format on

}}  // namespace dtrans::tokenizer
""")


if __name__ == "__main__":
    main()
