"""The real GPT-2, against public results. Downloads it once, and skips if it cannot."""

import json

import pytest

from harness import as_json, assert_refused, dtrans, public_file, tokenizer_cases

GPT2 = "openai-community/gpt2"


@pytest.fixture(scope="module", autouse=True)
def _downloaded():
    result = dtrans("inspect", GPT2, "--dtype", "stored")
    if any(
        cause in result.stderr
        for cause in ["cannot fetch", "the hub refused", "offline", "OFFLINE"]
    ):
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr


def test_f32_gives_the_published_greedy_tokens():
    for case in json.loads(public_file("gpt2/greedy.json").read_bytes()):
        result = as_json(
            "run", GPT2, "-p", case["prompt"], "-n", len(case["tokens"]), "--dtype", "f32"
        )
        for field in "prompt_tokens", "tokens", "text":
            assert result[field] == case[field]


@pytest.mark.parametrize("is_gguf", [False, True])
def test_the_46_public_tokenizer_cases(is_gguf, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    model = public_file("gpt2/ggml-vocab-gpt-2.gguf") if is_gguf else GPT2
    cases = tokenizer_cases(public_file("gpt2/ggml-vocab-gpt-2.gguf"))
    assert len(cases) == 46
    for text, tokens in cases:
        expected = tokens or [50256]  # Nothing becomes BOS.
        assert as_json("tokenize", model, "-f", "-", input=text)["tokens"] == expected


def test_wikitext_has_its_published_tokens():
    tokens = as_json("tokenize", GPT2, "-f", public_file("wikitext/test.txt"))["tokens"]
    assert (len(tokens), sum(tokens)) == (287_644, 1_473_601_021)


def test_int8_is_the_specification():
    command = ["run", GPT2, "-p", "Hello, my dog", "-n", 3]
    assert (
        as_json(*command)["logits_digest"]
        == as_json(*command, "--kernels", "reference")["logits_digest"]
    )


def test_int8_stays_near_f32_on_the_first_windows():
    command = ["perplexity", GPT2, "-f", public_file("wikitext/test.txt"), "--max-tokens", 2048]
    assert as_json(*command)["perplexity"] == pytest.approx(
        as_json(*command, "--dtype", "f32")["perplexity"], rel=0.01
    )


def test_its_size_and_limits():
    assert as_json("inspect", GPT2)["parameters"] == 124_439_808
    assert as_json("run", GPT2, "-p", "", "-n", 1)["prompt_tokens"] == [50256]
    assert_refused(dtrans("run", GPT2, "-p", " a" * 1025), "1025", "1024")
