"""The server's replies, against `run` and `chat`, and against each other."""

import json
import math
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time

import jsonschema
import pytest

from harness import as_json, edit_json, public_file
from schemas import SCHEMAS, SMALL, TOOLS, WORD, record, with_schema
from servers import CHAT, HI, TEXT, choices_of, make_talker, serving, varied_requests


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    return make_talker(tmp_path_factory.mktemp("serve") / "talker").folder


@pytest.fixture(scope="module")
def server(talker):
    with serving(talker, "--threads", 1, "--model-name", "a/b") as it:
        yield it


def test_a_completion_is_runs_and_a_chat_is_chats(server, talker):
    keys = {"seed": 5, "top_k": 50, "min_p": 0.1, "presence_penalty": 0.5, "frequency_penalty": 1}
    flags = [it for key, value in keys.items() for it in [f"--{key.replace('_', '-')}", value]]
    flags += ["--temp", 1, "--repeat-penalty", 1.3, "-n", 16, "--logprobs", 2]
    keys |= {"repetition_penalty": 1.3}

    alone, reply = (
        as_json("run", talker, "-p", "Hi", *flags),
        server.post(TEXT, prompt="Hi", logprobs=2, **keys),
    )
    (choice,) = reply["choices"]
    assert (choice["text"], choice["finish_reason"]) == (alone["text"], "length")
    assert choice["logprobs"]["token_logprobs"] == [it["logprob"] for it in alone["logprobs"]]
    assert (reply["object"], reply["model"]) == ("text_completion", "a/b")
    assert reply["usage"]["total_tokens"] == len(alone["prompt_tokens"]) + 16

    (turn,) = as_json("chat", talker, "-p", "Hi", *flags)["turns"]
    (choice,) = server.post(CHAT, messages=HI, max_completion_tokens=16, **keys)["choices"]
    assert choice["message"] == {"role": "assistant", "content": turn["text"]}
    assert server.post("/tokenize", messages=HI)["tokens"] == turn["prompt_tokens"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (TEXT, {"prompt": ["Hi", "the other"], "n": 2, "echo": True, "logprobs": 1}),
        (TEXT, {"prompt": [5, 6, 7], "stop": ["e", "th"], "max_tokens": 200}),
        (TEXT, {"prompt": "Hi", "max_tokens": 0, "echo": True}),
        (CHAT, {"messages": HI, "n": 3, "logprobs": True, "top_logprobs": 2}),
        (CHAT, {"messages": HI, "chat_template_kwargs": {"thinks": True}}),
        (CHAT, {"messages": HI, "tools": TOOLS, "tool_choice": "required", "max_tokens": 200}),
    ],
)
def test_a_stream_adds_up_to_the_whole_reply(server, path, body):
    body = {"seed": 1, "max_tokens": 30} | body
    whole = server.post(path, **body)
    *chunks, last = server.stream(path, stream_options={"include_usage": True}, **body)
    assert choices_of(chunks) == whole["choices"]
    assert (last["choices"], last["usage"]["total_tokens"]) == ([], whole["usage"]["total_tokens"])


def test_a_reply_ends_before_its_first_stop_string(server):
    body = {"prompt": "Hi", "seed": 2, "max_tokens": 300, "ignore_eos": True}
    text = server.post(TEXT, **body)["choices"][0]["text"]
    stops = [
        text[at : at + 3] for at in range(5, len(text) - 3) if "\ufffd" not in text[at : at + 3]
    ]
    assert len(stops) > 10
    for stop in stops[:10]:
        reply = server.post(TEXT, stop=[stop[:2] + "\0never", stop], **body)
        (choice,) = reply["choices"]
        assert (choice["text"], choice["finish_reason"]) == (text[: text.index(stop)], "stop")
        assert reply["usage"]["completion_tokens"] < 300


def test_a_prompts_logprobs_give_its_perplexity(server, talker):
    prompt = "the other thing " * 30
    for _ in "cold", "warm":
        reply = server.post(TEXT, prompt=prompt, echo=True, logprobs=1, max_tokens=1, temperature=0)
        found = reply["choices"][0]["logprobs"]
        first, *scores, drawn = found["token_logprobs"]
        expected = as_json("perplexity", talker, "-f", "-", input=prompt.encode())["perplexity"]
        assert math.exp(-sum(scores) / len(scores)) == pytest.approx(expected, rel=1e-5)
        assert (first, [drawn]) == (None, list(found["top_logprobs"][-1].values()))
        for token, offset in zip(found["tokens"][:-1], found["text_offset"], strict=False):
            assert prompt[offset:].startswith(token)


def test_choices_have_the_seeds_that_follow_and_a_bias_decides(server):
    three = server.post(TEXT, prompt="Hi", n=3, seed=-1)["choices"]
    alone = [server.post(TEXT, prompt="Hi", seed=it)["choices"][0]["text"] for it in [-1, 0, 1]]
    assert [it["text"] for it in three] == alone
    assert len(set(alone)) == 3
    (token,) = server.post("/tokenize", prompt="q")["tokens"]
    assert server.post(TEXT, prompt="Hi", logit_bias={token: 100})["choices"][0]["text"] == "q" * 16
    assert server.post("/detokenize", tokens=[token, token])["prompt"] == "qq"


def test_a_reply_is_the_same_alone_in_a_crowd_and_from_the_cache(server, talker):
    requests = varied_requests(64)
    with serving(talker, "--cache-tokens", 0, "--batch-size", 1) as lone:
        expected = [lone.post(TEXT, **it) for it in requests]
    with ThreadPoolExecutor(32) as pool:
        found = list(pool.map(lambda it: server.post(TEXT, **it), requests))
    assert [it["choices"] for it in found] == [it["choices"] for it in expected]
    cold, warm = (
        sum(it["usage"]["prompt_tokens_details"]["cached_tokens"] for it in replies)
        for replies in [expected, found]
    )
    assert cold == 0 < warm <= server.metrics()["prefix_cache_hit_tokens_total"]


@pytest.mark.parametrize("schema", SCHEMAS, ids=range(len(SCHEMAS)))
def test_even_a_random_models_reply_meets_its_schema(server, schema):
    reply = server.post(CHAT, messages=HI, response_format=with_schema(schema), n=24, seed=1)
    ended = [it["message"]["content"] for it in reply["choices"] if it["finish_reason"] == "stop"]
    assert ended
    for text in ended:
        jsonschema.validate(json.loads(text), schema)


@pytest.mark.parametrize(
    ("form", "parse"), [("date", date), ("time", time), ("date-time", datetime)]
)
def test_dates_and_times_are_real(server, form, parse):
    schema = record(format={"type": "string", "format": form})
    body = {"response_format": with_schema(schema), "n": 256, "seed": 1, "temperature": 2}
    choices = server.post(TEXT, prompt="Hi", max_tokens=60, **body)["choices"]
    texts = [json.loads(it["text"])["format"] for it in choices if it["finish_reason"] == "stop"]
    assert len({parse.fromisoformat(it) for it in texts}) > 100


def random_pattern(generator, depth=0):
    parts = []
    for _ in range(generator.randrange(1, 4)):
        if depth < 2 and generator.random() < 0.4:
            branches = [
                random_pattern(generator, depth + 1) for _ in range(generator.randint(1, 2))
            ]
            parts.append(f"({generator.choice(['', '?:'])}{'|'.join(branches)})")
        else:
            parts.append(
                generator.choice([*"abc\xe9.", "[0-9]", r"\.", r"\?", "[?\u6771]", "[^a]"])
            )
        parts.append(
            generator.choice(["", "", "", "?", "?", "+", "*", "+?", "{0,2}", "{2,}", "{2}"])
        )
    return "".join(parts)


def test_a_reply_matches_its_pattern(server):
    generator, ended = random.Random(1), 0
    patterns = [r"\d{1,3}(\.\d{1,2})?", "(a+b)?c", "(xa+|b){2,}", "\xe9.{2}"]
    for pattern in patterns + [random_pattern(generator) for _ in range(60)]:
        schema = with_schema({"type": "string", "pattern": f"^{pattern}$"})
        reply = server.post(TEXT, prompt="Hi", response_format=schema, n=32, seed=1, temperature=2)
        for choice in reply["choices"]:
            if choice["finish_reason"] == "stop":
                assert re.fullmatch(pattern, json.loads(choice["text"])), pattern
                ended += 1
    assert ended > 500


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        (record(a={"not": {"type": "null"}}), "'properties.a.not'"),
        ({"type": "array", "uniqueItems": True}, "uniqueItems"),
        ({"type": "object", "patternProperties": {}}, "patternProperties"),
        ({"type": "number", "multipleOf": 0.5}, "multipleOf"),
        ({"type": "string", "pattern": "a+", "maxLength": 3}, "maxLength"),
        ({"type": "string", "pattern": "^(?=a)b$"}, "ookahead"),
        ({"type": "string", "pattern": '^a"b$'}, "a character that JSON escapes"),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, "oneOf"),
        ({"allOf": [SMALL, WORD]}, "allOf"),
        ({"$ref": "other.json"}, "$ref"),
        ({"$ref": "#/$defs/missing"}, "missing"),
        ({"enum": [1, "a"], "type": "string"}, "beside enum"),
        ({"type": "object", "required": ["a"]}, "required"),
        ({"minimum": 3}, "minimum"),
        ({"type": "text"}, "text"),
    ],
)
def test_a_keyword_that_cannot_be_enforced_is_refused_by_name(server, schema, words):
    for _ in range(2):
        status, reply = server.ask(CHAT, {"messages": HI, "response_format": with_schema(schema)})
        assert status == 400
        assert words in reply["error"]["message"]


def test_a_forced_call_meets_its_tools_schema(server):
    body = {"messages": HI, "tools": TOOLS, "seed": 1, "n": 16}
    calls = {}
    for choice in server.post(CHAT, tool_choice="required", **body)["choices"]:
        if choice["finish_reason"] == "tool_calls":
            (call,) = choice["message"]["tool_calls"]
            calls[call["function"]["name"]] = json.loads(call["function"]["arguments"])
    assert (calls["clock"], list(calls["f"])) == ({}, ["z", "a"])
    named = {"type": "function", "function": {"name": "clock"}}
    choices = server.post(CHAT, tool_choice=named, **body)["choices"]
    names = {
        it["message"]["tool_calls"][0]["function"]["name"]
        for it in choices
        if it["finish_reason"] != "length"
    }
    assert names == {"clock"}
    plain = server.post(CHAT, messages=HI, seed=1, max_tokens=9)
    assert (
        server.post(CHAT, tool_choice="none", **body | {"n": 1, "max_tokens": 9})["choices"]
        == plain["choices"]
    )


@pytest.mark.parametrize(
    ("template", "start"),
    [
        ("Qwen-Qwen3-0.6B", "<tool_call>"),
        ("Qwen3.5-4B", "<tool_call>"),
        ("LFM2.5-Instruct", "<|tool_call_start|>[clock("),
        ("google-gemma-4-31B-it", "<|tool_call>call:clock{"),
        ("ibm-granite-granite-3.3-2B-Instruct", "<|tool_call|>["),
    ],
)
def test_a_published_templates_tool_format_is_found(tmp_path, template, start):
    file = public_file(f"chat-templates/{template}.jinja")
    body = {"messages": HI, "tools": TOOLS[1:], "chat_template_kwargs": {"enable_thinking": False}}
    with serving(make_talker(tmp_path / "talker", 4096).folder, "--template", file) as server:
        server.post(CHAT, max_tokens=1, **body)
        body |= {"tool_choice": "required", "logprobs": True, "max_tokens": 99, "seed": 1, "n": 16}
        choices = server.post(CHAT, **body)["choices"]
    choice = next(it for it in choices if "reasoning_content" not in it["message"])
    assert "".join(it["token"] for it in choice["logprobs"]["content"]).startswith(start)
    assert choice["message"]["tool_calls"][0]["function"] == {"name": "clock", "arguments": "{}"}


def test_reasoning_comes_before_a_schema_and_apart_from_it(server):
    body = {"messages": HI, "chat_template_kwargs": {"thinks": True}, "seed": 1}
    (choice,) = server.post(CHAT, max_tokens=9, response_format=with_schema(SMALL), **body)[
        "choices"
    ]
    assert (choice["message"]["content"], choice["finish_reason"]) == ("", "length")
    assert choice["message"]["reasoning_content"]


def test_the_models_own_settings_are_the_defaults_and_flags_come_first(tmp_path):
    model = make_talker(tmp_path / "talker").folder
    (model / "generation_config.json").write_text("{}")
    edit_json(model / "generation_config.json", temperature=0.5, repetition_penalty=1.5, top_k=3)
    flags = ["--temp", 0.5, "--repeat-penalty", 1.5, "--top-k", 9]
    expected = as_json("run", model, "-p", "Hi", "-n", 16, "--seed", 1, *flags)["text"]
    with serving(model, "--top-k", 9) as server:
        assert server.post(TEXT, prompt="Hi", seed=1)["choices"][0]["text"] == expected


def test_a_card_gives_the_same_reply_and_counts_its_cycles(server, talker):
    body = {"prompt": "Hi", "seed": 1, "max_tokens": 3, "top_k": 5}
    with serving(talker, "--device", "rtl", "--hw", "ecp5") as card:
        assert card.post(TEXT, **body)["choices"] == server.post(TEXT, **body)["choices"]
        lengths = ["--prompt-tokens", 2, "--new-tokens", 3, "--hw", "ecp5"]
        expected = as_json("estimate", talker, *lengths)
        cycles = expected["prefill_cycles"] + expected["decode_cycles"]
        counted = card.metrics()
        assert counted["card_cycles_total"] == pytest.approx(cycles, rel=0.1)
        assert (
            counted["time_to_first_token_seconds_count"] == counted["queue_time_seconds_count"] == 1
        )
        found = card.post("/estimate", prompt_tokens=2, new_tokens=3)
        assert found["latency_ms"] == expected["end_to_end"]["latency_ms"]
    assert "card_cycles_total" not in server.metrics()
