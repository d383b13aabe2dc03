"""Writes tests/data/tokenizers/sentencepiece: one small vocabulary as SentencePiece, llama2.c and
GGUF keep it, and what the `sentencepiece` package makes of the random texts.
"""

import json
import struct
from typing import Any

import gguf
import sentencepiece

import gguf_files
from make_tokenizers import MARK, OUTPUT, corpus, write_cases

FOLDER = OUTPUT / "sentencepiece"
TOKENS = 420


def train() -> Any:
    """With Llama 2's settings."""
    with (FOLDER / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=corpus(),
            model_writer=file,
            model_type="bpe",
            vocab_size=TOKENS,
            byte_fallback=True,
            split_digits=True,
            allow_whitespace_only_pieces=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            minloglevel=2,
        )
    return sentencepiece.SentencePieceProcessor(str(FOLDER / "tokenizer.model"))


def write_llama2c(model: Any) -> None:
    pieces = [model.id_to_piece(token).replace(MARK, " ").encode() for token in range(TOKENS)]
    content = struct.pack("<I", max(map(len, pieces)))
    for token, piece in enumerate(pieces):
        content += struct.pack("<fI", model.get_score(token), len(piece)) + piece
    (FOLDER / "tokenizer.bin").write_bytes(content)


def write_gguf(model: Any) -> None:
    kinds = gguf.TokenType
    first = [kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256]
    writer = gguf.GGUFWriter(FOLDER / "tokenizer.gguf", "llama")
    writer.add_tokenizer_model("llama")
    writer.add_token_list([model.id_to_piece(token) for token in range(TOKENS)])
    writer.add_token_scores([model.get_score(token) for token in range(TOKENS)])
    writer.add_token_types([*map(int, first), *[int(kinds.NORMAL)] * (TOKENS - len(first))])
    gguf_files.finish(writer)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    model = train()
    write_llama2c(model)
    write_gguf(model)
    texts = json.loads((OUTPUT / "texts.json").read_bytes())
    write_cases(
        FOLDER,
        [
            {
                "tokens": model.encode(text, add_bos=True),
                "decoded": model.decode(model.encode(text)),
            }
            for text in texts
        ],
    )


if __name__ == "__main__":
    main()
