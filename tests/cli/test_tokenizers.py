"""The spellings of a tokenizer, and the features that are refused."""

import json
import random
import unicodedata

import pytest

from batches import Batch
from harness import as_json, assert_refused, dtrans, edit_json, public_file, tokenizer_cases

TEXT = "the other  thing's rather<|endoftext|> caf\xe9 1234567\n"


def tokens_of(model, *options):
    return as_json("tokenize", model.folder, "-p", TEXT, *options)["tokens"]


def bpe_of(model):
    return json.loads((model.folder / "tokenizer.json").read_bytes())["model"]


def test_merges_as_strings_or_pairs(gpt2):
    expected, bpe = tokens_of(gpt2), bpe_of(gpt2)
    assert isinstance(bpe["merges"][0], list)
    edit_json(
        gpt2.folder / "tokenizer.json", model=bpe | {"merges": [" ".join(m) for m in bpe["merges"]]}
    )
    assert tokens_of(gpt2) == expected


def split_into_two_files(model, newline="\n"):
    bpe = bpe_of(model)
    (model.folder / "tokenizer.json").unlink()
    (model.folder / "vocab.json").write_text(json.dumps(bpe["vocab"] | {"<|endoftext|>": 300}))
    lines = ["#version: 0.2", *(" ".join(merge) for merge in bpe["merges"]), ""]
    (model.folder / "merges.txt").write_text("\n".join(lines), encoding="utf-8", newline=newline)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_vocab_json_with_merges_txt(gpt2, llama, newline):
    expected = tokens_of(gpt2)
    split_into_two_files(gpt2, newline)
    assert tokens_of(gpt2) == expected
    (llama.folder / "tokenizer.json").unlink()
    for path in gpt2.folder, gpt2.folder / "vocab.json", gpt2.folder / "merges.txt":
        assert tokens_of(llama, "--tokenizer", path) == expected


def test_only_the_version_line_is_a_comment(gpt2):
    (gpt2.folder / "tokenizer.json").unlink()
    (gpt2.folder / "vocab.json").write_text('{"#": 0, "##": 1}')
    (gpt2.folder / "merges.txt").write_text("#version: 0.2\n# #\n")
    assert as_json("tokenize", gpt2.folder, "-p", "###")["tokens"] == [1, 0]


def test_a_bad_merge_is_located(gpt2):
    split_into_two_files(gpt2)
    (gpt2.folder / "merges.txt").write_text("#version: 0.2\nq qq\n")
    assert_refused(gpt2.run(), "merges.txt", "line 2")


def test_vocab_json_of_another_family_is_not_guessed_at(gpt2):
    split_into_two_files(gpt2)
    (gpt2.folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BartTokenizer"}')
    assert_refused(gpt2.run(), "BartTokenizer")


@pytest.mark.parametrize(
    ("case", "text", "tokens"),
    [
        ("added-in-config", "<|tool|>the", [301, 258]),
        ("sentencepiece-added-tokens", "<|im_start|>the", [1, 421, 261]),
    ],
)
def test_added_tokens_in_folders_that_others_made(case, text, tokens):
    assert as_json("tokenize", public_file(f"cases/{case}"), "-p", text)["tokens"] == tokens


def test_the_tokenizers_eos_stops_every_command(gpt2, tmp_path):
    gpt2.always_choose(64)
    assert as_json("run", gpt2.folder, "-n", 3)["tokens"] == [64] * 3
    (gpt2.folder / "tokenizer_config.json").write_text('{"eos_token": "a"}')
    as_json("compile", gpt2.folder, "-o", tmp_path / "m.dtrans")
    for model in gpt2.folder, tmp_path / "m.dtrans":
        assert as_json("run", model, "-n", 3)["stop_reason"] == "eos"
    batch = Batch(gpt2.folder, tmp_path)
    batch.write([{"prompt": "the", "max_tokens": 3}])
    for cards in 1, 2:
        assert batch.afresh("--cards", cards)[0]["stop_reason"] == "eos"


def test_sampling_settings_are_named_and_not_applied(gpt2, tmp_path):
    plain = gpt2.run()
    assert "generation_config" not in plain.stderr
    edit_json(gpt2.folder / "generation_config.json", repetition_penalty=1.3, top_p=1.0)
    as_json("compile", gpt2.folder, "-o", tmp_path / "m.dtrans")
    assert gpt2.run().stdout == plain.stdout
    for result in gpt2.run(), dtrans("run", tmp_path / "m.dtrans", "-n", 1):
        assert "asks for repetition_penalty 1.3; this command keeps its own" in result.stderr


def test_a_huge_prompt_is_refused_from_its_start(gpt2):
    result = dtrans("run", gpt2.folder, "-f", "-", input="caf\xe9 ".encode() * 2_500_000)
    assert_refused(result, "more than 4256 tokens", "context holds 160")


@pytest.mark.parametrize(
    ("stage", "kind"),
    [
        ("pre_tokenizer", "Whitespace"),
        ("normalizer", "Precompiled"),
        ("post_processor", "BertProcessing"),
        ("decoder", "WordPiece"),
        ("model", "Unigram"),
    ],
)
def test_an_unknown_stage_is_refused_by_name(gpt2, stage, kind):
    edit_json(gpt2.folder / "tokenizer.json", **{stage: {"type": kind}})
    assert_refused(gpt2.run(), stage, kind)


def test_a_tokenizer_larger_than_the_model(gpt2):
    edit_json(gpt2.folder / "tokenizer.json", added_tokens=[{"id": 5000, "content": "other"}])
    assert_refused(gpt2.run(), "5000", "301")


@pytest.mark.parametrize("unit", ["z", " ", "the"])
def test_one_word_of_a_megabyte(gpt2, unit):
    count = 2**20 // len(unit)
    tokens = as_json("tokenize", gpt2.folder, "-f", "-", input=unit.encode() * count)["tokens"]
    spellings = {token: spelling for spelling, token in bpe_of(gpt2)["vocab"].items()}
    assert "".join(spellings[token] for token in tokens) == unit.replace(" ", "\u0120") * count


def normalised_tokens(model, form, text):
    edit_json(model.folder / "tokenizer.json", normalizer=form and {"type": form})
    return as_json("tokenize", model.folder, "-f", "-", input=text.encode())["tokens"]


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normal_forms_are_pythons(gpt2, form):
    generator = random.Random(0)
    # Letters, marks, Greek, Hangul's parts and syllables, Tibetan's vowels, and ligatures.
    starts = [0x41, 0xC0, 0x300, 0x320, 0x1F00, 0x1100, 0x1161, 0x11A8, 0xAC00, 0xF71, 0xFDF0]
    text = "".join(chr(generator.choice(starts) + generator.randrange(12)) for _ in range(5000))
    expected = normalised_tokens(gpt2, None, unicodedata.normalize(form, text))
    assert normalised_tokens(gpt2, form, text) == expected


def test_a_megabyte_of_marks_on_one_letter(gpt2):
    above, below, count = "\u0301", "\u0316", 2**18
    expected = normalised_tokens(gpt2, None, "\xe1" + below * count + above * (count - 1))
    assert normalised_tokens(gpt2, "NFC", "a" + (above + below) * count) == expected


@pytest.mark.parametrize(("name", "bos"), [("mpt", []), ("phi-3", [1])])
def test_published_vocabularies_give_their_cases(name, bos):
    file = public_file(f"vocabularies/ggml-vocab-{name}.gguf")
    # An empty prompt has a rule of its own.
    for text, tokens in filter(lambda case: case[0], tokenizer_cases(file)):
        found = as_json("tokenize", file, "-f", "-", "--verbatim", input=text)["tokens"]
        assert found == bos + tokens, text
