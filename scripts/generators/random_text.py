"""Seeded text that mixes what tokenizers get wrong."""

import random

FRAGMENTS = [
    *" " * 12,
    *[
        "  ",
        "   ",
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        "\t",
        "\x0b",
        "\x1c",
        "\x85",
        "\xa0",
        "\u180e",
        "\u3000",
    ],
    *[
        "'s",
        "'T",
        "'re",
        "'VE",
        "'ll",
        "'\u017f",
        "...",
        "?!",
        "-",
        "_",
        "\u2581",
        "\u200d",
        "\ufeff",
    ],
    *[
        "the",
        "The",
        "thing",
        "other",
        "and",
        "rather",
        "caf\xe9",
        "cafe\u0301",
        "\ufb01n",
        "\u4f60\u597d",
    ],
    *["7", "42", "1234567", "\xb2", "\u0663", "\u2167", "\U0001f44d", "\U0001f3fd", "\x00"],
    *["<|endoftext|>", "<|end", "<s>", "</s>", "<left>", "<right>", "word", "<a>", "<a><b>"],
]
RANGES = [(0x20, 0x7F), (0x80, 0x800), (0x800, 0xD800), (0xE000, 0x20000), (0x20000, 0x110000)]


def random_text(generator: random.Random, pieces: int) -> str:
    def piece() -> str:
        if generator.random() < 0.7:
            return generator.choice(FRAGMENTS)
        return chr(generator.randrange(*generator.choice(RANGES)))

    return "".join(piece() for _ in range(pieces))
