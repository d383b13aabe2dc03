"""A batch's lines take what the server's requests do, and get what it would answer."""

import json
import os
import shutil

import pytest

from batches import Batch
from harness import as_json, assert_refused, dtrans, public_file
from schemas import SCHEMAS, TOOLS, with_schema
from servers import CHAT, HI, TEXT, make_talker, serving, varied_requests


@pytest.fixture
def batch(tmp_path):
    return Batch(make_talker(tmp_path / "talker").folder, tmp_path)


def test_a_line_in_openais_format_gets_the_servers_reply(batch):
    bodies = [(TEXT, it | {"n": 2}) for it in varied_requests(12)]
    bodies += [
        (
            CHAT,
            {
                "messages": HI,
                "seed": 1,
                "max_tokens": 200,
                "tools": TOOLS,
                "tool_choice": "required",
            },
        )
    ]
    lines = [
        {"custom_id": str(i), "method": "POST", "url": url, "body": body}
        for i, (url, body) in enumerate(bodies)
    ]
    batch.write([*lines, lines[0] | {"url": "/v1/embeddings"}])
    summary = as_json(*batch.command, "--temp", 1)
    *results, refused = batch.results()
    assert (summary["completed"], summary["failed"]) == (len(lines), 1)
    assert (refused["custom_id"], refused["response"]) == ("0", None)
    assert "/v1/embeddings" in refused["error"]["message"]
    with serving(batch.model) as server:
        for line, result in zip(lines, results, strict=True):
            assert (result["custom_id"], result["error"]) == (line["custom_id"], None)
            assert (
                result["response"]["body"]["choices"]
                == server.post(line["url"], **line["body"])["choices"]
            )


def test_a_lines_keys_do_what_runs_flags_do(batch, tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMAS[0]))
    cases = [
        ({"stop": ["e", "a"]}, ["--stop", "e", "--stop", "a"]),
        ({"repetition_penalty": 2, "logprobs": 1}, ["--repeat-penalty", 2, "--logprobs", 1]),
        ({"response_format": with_schema(SCHEMAS[0])}, ["--json-schema", tmp_path / "schema.json"]),
    ]
    for keys, flags in cases:
        flags += ["--temp", 1, "--seed", 3, "-n", 99]
        alone = as_json("run", batch.model, "-p", "Hi", *flags)
        batch.write(
            [{"prompt": "Hi", "temperature": 1, "seed": 3, "max_completion_tokens": 99} | keys]
        )
        (result,) = batch.afresh()
        assert result == {"id": None} | {key: alone[key] for key in result if key != "id"}
        assert ("logprobs" in result, result["stop_reason"] == "stop") == (
            "logprobs" in keys,
            "stop" in keys,
        )
        batch.write([{"prompt": "Hi"}])
        assert batch.afresh(*flags) == [result]


def test_the_public_cases_are_honoured_and_other_keys_get_one_notice(batch):
    shutil.copy(public_file("cases/request-keys.jsonl"), batch.input)
    plain, _, short, penalised, several = batch.afresh("-n", 40)
    assert short["tokens"] == plain["tokens"][:2]
    assert penalised["tokens"] != plain["tokens"]
    assert [it["text"][:7] for it in several["choices"]] == ["Q: What"] * 2
    assert len(several["logprobs"]) > len(several["tokens"])

    shutil.copy(public_file("cases/openai-batch.jsonl"), batch.input)
    first, second, chat = batch.afresh()
    assert [it["response"]["body"]["object"] for it in [first, second]] == [
        "chat.completion",
        "text_completion",
    ]
    assert chat["text"] == as_json("chat", batch.model, "-p", "Hi", "-n", 128)["turns"][0]["text"]

    batch.forget()
    batch.write([{"prompt": "a", "label": 1}, {"prompt": "a", "suffix": "mine"}])
    result = dtrans(*batch.command)
    assert (result.stderr.count("is ignored"), "0 errors" in result.stderr) == (1, True)


def test_choices_scores_and_grammars_resume(batch):
    batch.write([it | {"n": 3} for it in varied_requests(300)])
    expected = batch.afresh("--temp", 1)
    for options in [], ["--replicas", 2]:
        batch.forget()
        for _ in range(3):
            with batch.start("--temp", 1) as process:
                process.kill()
        assert_refused(dtrans(*batch.command, "--temp", 1, "--stop", "x"), "other defaults")
        assert as_json(*batch.command, "--temp", 1, *options)["interruptions"] > 0
        assert batch.results() == expected


def test_a_batch_keeps_the_day_that_it_started_on(batch):
    (batch.model / "chat_template.jinja").write_text("{{ strftime_now('%F') }}")
    batch.write([{"messages": HI, "max_tokens": 40}] * 2000)
    # These are always on different days.
    east, west = (os.environ | {"TZ": zone} for zone in ["AAA-14", "BBB+12"])
    with batch.start(env=east) as process:
        process.kill()
    assert as_json(*batch.command, env=west)["interruptions"] == 1
    assert len({it["text"] for it in batch.results()}) == 1
    kept = batch.results()[0]
    batch.forget()
    as_json(*batch.command, env=west)
    assert batch.results()[0] != kept
