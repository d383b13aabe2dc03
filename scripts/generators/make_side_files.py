"""Writes tests/data/tokenizers/side_files: folders as transformers 4 and 5 save them, and
what AutoTokenizer makes of each. A line has a folder's JSON files, and names the others.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer
from transformers import AutoTokenizer

from make_tokenizers import OUTPUT

Files = dict[str, Any]  # A file's JSON, or the path in OUTPUT of one to copy.

FOLDER = OUTPUT / "side_files"
TEXTS = [
    "the other thing",
    " rather  than\n1234 caf\xe9",
    "<|tool|>the",
    "the <|tool|> other<|end|>  thing <pad><|end|>",
    "<s>the</s> other<unk><|endoftext|>thing",
    "a<|im_start|>user\nthe<|im_end|>\n newword anewword [X]",
]

GPT2: Files = {"tokenizer.json": "gpt2/tokenizer.json"}
QWEN2: Files = {"tokenizer.json": "side_files/qwen2.json"}
LLAMA2: Files = {"tokenizer.json": "side_files/llama2.json"}
LLAMA3: Files = {"tokenizer.json": "llama3/tokenizer.json"}
PIECES: Files = {"tokenizer.model": "sentencepiece/tokenizer.model"}
VOCABULARY: Files = {"vocab.json": "side_files/vocab.json", "merges.txt": "side_files/merges.txt"}


def token(content: str, **flags: bool) -> dict[str, Any]:
    usual = dict.fromkeys(["lstrip", "rstrip", "normalized", "single_word"], False)
    return {"content": content, **usual, "special": True, **flags}


def decoder(first: int, *tokens: dict[str, Any]) -> dict[str, Any]:
    return {"added_tokens_decoder": {str(first + i): it for i, it in enumerate(tokens)}}


def folder(model_type: str, main: Files, class_name: str | None, **config: Any) -> Files:
    named = {"tokenizer_class": class_name} if class_name else {}
    return main | {
        "config.json": {"model_type": model_type},
        "tokenizer_config.json": named | config,
    }


def as_version_4_saves() -> Iterator[tuple[str, Files]]:
    plain, llama, gpt2 = "PreTrainedTokenizerFast", "LlamaTokenizer", "GPT2Tokenizer"
    end, tool = token("<|endoftext|>"), token("<|tool|>")
    word = token("newword", special=False, normalized=True, single_word=True)
    strips = token("<|end|>", lstrip=True, rstrip=True)
    turns = token("<|im_end|>"), token("<|im_start|>")

    yield (
        "added in the config",
        folder("llama", GPT2, plain, **decoder(300, end, tool, word, strips)),
    )
    yield "ids with a gap", folder("llama", GPT2, plain, **decoder(310, tool))
    yield "flags overruled", folder("llama", GPT2, plain, **decoder(300, end | {"rstrip": True}))
    yield (
        "roles alone",
        folder(
            "llama",
            GPT2,
            plain,
            pad_token="<pad>",
            eos_token="<|end|>",
            bos_token="<|tool|>",
            additional_special_tokens=["[X]"],
        ),
    )
    yield (
        "roles of the model's own",
        folder("llama", GPT2, plain, extra_special_tokens={"tool_token": "<|tool|>"}),
    )
    yield (
        "a role with flags",
        folder("llama", GPT2, plain, eos_token=strips | {"__type": "AddedToken"}),
    )
    yield (
        "the two older files",
        folder("gpt2", GPT2, gpt2)
        | {
            "added_tokens.json": {"newword": 302, "<|tool|>": 301},
            "special_tokens_map.json": {
                "eos_token": "<|tool|>",
                "pad_token": token("<pad>", lstrip=True),
            },
        },
    )
    yield (
        "older files are ignored",
        folder("gpt2", GPT2, gpt2, **decoder(300, end))
        | {
            "added_tokens.json": {"newword": 301},
            "special_tokens_map.json": {"eos_token": "<|tool|>"},
        },
    )
    yield (
        "only the map",
        GPT2
        | {
            "config.json": {"model_type": "gpt2"},
            "special_tokens_map.json": {"additional_special_tokens": ["<|tool|>", "[X]"]},
        },
    )
    yield (
        "split specials",
        folder("gpt2", GPT2, gpt2, split_special_tokens=True, **decoder(300, end, word)),
    )
    yield "a prefix space", folder("gpt2", GPT2, gpt2, add_prefix_space=True)
    yield "tokenizer.json decides on BOS", folder("gpt2", GPT2, gpt2, add_bos_token=True)
    yield "Llama 3", folder("llama", LLAMA3, plain, add_bos_token=False, eos_token="<|end|>")
    yield "Llama's class on bytes", folder("llama", LLAMA3, "LlamaTokenizerFast")
    yield (
        "Qwen2",
        folder(
            "qwen2", QWEN2, "Qwen2Tokenizer", eos_token="<|im_end|>", **decoder(380, end, *turns)
        ),
    )
    yield "Qwen3 by its type", folder("qwen3", QWEN2, None)

    yield "vocab.json", folder("gpt2", VOCABULARY, None, add_bos_token=True, add_eos_token=True)
    yield (
        "vocab.json with additions",
        folder("gpt2", VOCABULARY, gpt2, add_prefix_space=True)
        | {"added_tokens.json": {"<|endoftext|>": 380, "newword": 381, "<|tool|>": 382}},
    )
    yield (
        "vocab.json of Qwen2",
        folder("qwen2", VOCABULARY, "Qwen2Tokenizer", **decoder(380, end, *turns)),
    )

    for name, main, first in ("tokenizer.json", LLAMA2, 399), ("tokenizer.model", PIECES, 420):
        added = decoder(first, *turns, word) | {"add_bos_token": True}
        yield f"{name} of Llama", folder("llama", main, llama, **added)
        yield f"{name}, legacy", folder("llama", main, llama, legacy=True, **added)
        yield f"{name}, no space", folder("llama", main, llama, add_prefix_space=False, **added)
        yield f"{name} of Mistral", folder("mistral", main, llama, **added)
        yield (
            f"{name} of Mistral, not legacy",
            folder("mistral", main, llama, legacy=False, **added),
        )
        yield (
            f"{name} with EOS",
            folder("llama", main, llama, add_bos_token=False, add_eos_token=True),
        )
        yield (
            f"{name} with added_tokens.json",
            folder("llama", main, llama)
            | {"added_tokens.json": {"<|tool|>": first, "newword": first + 1}},
        )
    yield "a piece renamed", folder("mistral", PIECES, llama, **decoder(3, tool))


def lay_out(files: Files, place: Path) -> Any:
    for name, content in files.items():
        if isinstance(content, str):
            (place / name).symlink_to(OUTPUT / content)
        else:
            (place / name).write_text(json.dumps(content))
    return AutoTokenizer.from_pretrained(place)


def saved_again(files: Files) -> Files:
    """After tokens were added, as for fine-tuning."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        tokenizer = lay_out(files, Path(first))
        tokenizer.add_tokens(["newword", AddedToken("[X]", lstrip=True)])
        tokenizer.add_special_tokens({"eos_token": "<|end|>", "extra_special_tokens": ["<|tool|>"]})
        tokenizer.save_pretrained(second)
        saved = {file.name: json.loads(file.read_bytes()) for file in Path(second).glob("*.json")}
    return saved | {"config.json": files["config.json"]}


def write_main_files() -> None:
    """The small tokenizers of these names depart from the real ones, to test more."""
    FOLDER.mkdir(exist_ok=True)
    qwen2 = (OUTPUT / "qwen2/tokenizer.json").read_text().replace(r"\\p{N}{1,3}", r"\\p{N}")
    (FOLDER / "qwen2.json").write_text(qwen2)
    Tokenizer.from_str(qwen2).model.save(str(FOLDER))
    llama2 = json.loads((OUTPUT / "llama2/tokenizer.json").read_bytes())
    llama2["post_processor"] = llama2["post_processor"]["processors"][-1]
    (FOLDER / "llama2.json").write_text(json.dumps(llama2))


def main() -> None:
    write_main_files()
    cases = dict(as_version_4_saves())
    for name in (
        "vocab.json",
        "Qwen2",
        "Llama 3",
        "tokenizer.model of Llama",
        "tokenizer.model of Mistral",
    ):
        cases[f"{name}, saved by version 5"] = saved_again(cases[name])
    with (FOLDER / "cases.jsonl").open("w") as output:
        for name, files in cases.items():
            with tempfile.TemporaryDirectory() as place:
                tokenizer = lay_out(files, Path(place))
            expected = [[text, tokenizer(text)["input_ids"]] for text in TEXTS]
            case = {"name": name, "bos": tokenizer.bos_token_id, "eos": tokenizer.eos_token_id}
            case |= {"texts": expected, "files": files}
            print(json.dumps(case, separators=(",", ":")), file=output)


if __name__ == "__main__":
    main()
