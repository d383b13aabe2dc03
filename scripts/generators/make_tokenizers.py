"""Writes tests/data/tokenizers: a small tokenizer of each kind, and what `tokenizers` makes of
seeded random text with it.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    processors,
    trainers,
)
from tokenizers import pre_tokenizers as pre

from random_text import FRAGMENTS, random_text

OUTPUT = Path(__file__).resolve().parents[2] / "tests/data/tokenizers"
MARK = "\u2581"
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def corpus() -> Iterator[str]:
    generator = random.Random(0)
    known = [fragment for fragment in FRAGMENTS if fragment.isascii() or fragment == "caf\xe9"]
    return ("".join(generator.choices(known, k=20)) for _ in range(300))


def byte_level(
    pre_tokenizer: Any, size: int = 380, normalizer: Any = None, ignore_merges: bool = False
) -> Any:
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(vocab_size=size, initial_alphabet=pre.ByteLevel.alphabet())
    tokenizer.train_from_iterator(corpus(), trainer)
    tokenizer.add_special_tokens(["<|endoftext|>"])
    return tokenizer


def after(*splitters: Any) -> Any:
    return pre.Sequence([*splitters, pre.ByteLevel(add_prefix_space=False, use_regex=False)])


def with_bos(tokenizer: Any, bos: str) -> Any:
    template = processors.TemplateProcessing(
        f"{bos} $A", special_tokens=[(bos, tokenizer.token_to_id(bos))]
    )
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


def sentencepiece(normalizer: Any, pre_tokenizer: Any, byte_fallback: bool = True) -> Any:
    specials = ["<unk>", "<s>", "</s>"]
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre.Metaspace()
    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256 if byte_fallback else 0)]
    reserved = specials + byte_tokens
    trained.train_from_iterator(
        corpus(), trainers.BpeTrainer(vocab_size=len(reserved) + 140, special_tokens=reserved)
    )
    bpe = json.loads(trained.to_str())["model"]
    merges = [tuple(merge) for merge in bpe["merges"]]
    tokenizer = Tokenizer(
        models.BPE(
            bpe["vocab"], merges, unk_token="<unk>", fuse_unk=True, byte_fallback=byte_fallback
        )
    )
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    steps = [
        decoders.Replace(MARK, " "),
        decoders.ByteFallback(),
        decoders.Fuse(),
        decoders.Strip(" ", 1, 0),
    ]
    tokenizer.decoder = decoders.Sequence(steps) if byte_fallback else decoders.Metaspace()
    tokenizer.add_special_tokens(specials)
    return with_bos(tokenizer, "<s>")


def with_odd_added_tokens(tokenizer: Any) -> Any:
    flagged = [
        AddedToken("<left>", lstrip=True),
        AddedToken("<right>", rstrip=True),
        AddedToken("word", single_word=True),
    ]
    tokenizer.add_tokens([*flagged, "<a>", "<a><b>"])
    return tokenizer


def kinds() -> dict[str, Any]:
    gpt2_words = pre.ByteLevel(add_prefix_space=False)
    llama3_words = after(pre.Split(Regex(LLAMA3_WORDS), "isolated"))
    behaviors = after(
        pre.Split("-", "removed"),
        pre.Split(Regex(r"[.?]"), "merged_with_previous"),
        pre.Split(" ", "merged_with_next"),
        pre.Split(Regex(r"\p{Lu}"), "contiguous"),
        pre.Split(Regex(r"[^\t]+"), "removed", invert=True),
        pre.Digits(individual_digits=False),
    )
    legacy_spaces = normalizers.Sequence(
        [normalizers.Prepend(MARK), normalizers.Replace(" ", MARK)]
    )
    return {
        # 301 tokens, as the tiny models have.
        "gpt2": byte_level(gpt2_words, size=300),
        "smollm": byte_level(pre.Sequence([pre.Digits(individual_digits=True), gpt2_words])),
        "llama3": with_bos(byte_level(llama3_words, ignore_merges=True), "<|endoftext|>"),
        "qwen2": byte_level(llama3_words, normalizer=normalizers.NFC()),
        "added_tokens": with_odd_added_tokens(byte_level(pre.ByteLevel(add_prefix_space=True))),
        "split_behaviors": byte_level(behaviors),
        "llama2": sentencepiece(legacy_spaces, None),
        "metaspace_first": sentencepiece(None, pre.Metaspace(prepend_scheme="first", split=False)),
        "metaspace_unknown": sentencepiece(None, pre.Metaspace(), byte_fallback=False),
    }


def write_cases(folder: Path, cases: list[dict[str, Any]]) -> None:
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (folder / "expected.json").write_text(f"[\n{lines}\n]\n")


def main() -> None:
    generator = random.Random(1)
    texts = [random_text(generator, generator.randrange(1, 16)) for _ in range(120)]
    OUTPUT.mkdir(parents=True, exist_ok=True)
    (OUTPUT / "texts.json").write_text(json.dumps(texts, indent=0) + "\n")
    for name, tokenizer in kinds().items():
        (OUTPUT / name).mkdir(exist_ok=True)
        tokenizer.save(str(OUTPUT / name / "tokenizer.json"), pretty=False)
        cases = [
            {
                "tokens": tokenizer.encode(text).ids,
                "decoded": tokenizer.decode(
                    tokenizer.encode(text, add_special_tokens=False).ids, skip_special_tokens=False
                ),
            }
            for text in texts
        ]
        write_cases(OUTPUT / name, cases)


if __name__ == "__main__":
    main()
