"""`--speculate`, which must change no text."""

import json

import pytest

from chats import teach
from harness import ROOT, Checkpoint, as_json, assert_refused, dtrans

REPEATS = ["-p", "the other thing " * 4, "-n", 40, "--ignore-eos", "--seed", 1]


@pytest.mark.parametrize("options", [[], ["--cards", 2], ["--device", "rtl", "--hw", "kv260"]])
def test_lookup_changes_only_the_count_of_passes(gpt2, options):
    gpt2.always_choose(7)
    plain = as_json("run", gpt2.folder, *REPEATS)
    found = as_json("run", gpt2.folder, *REPEATS, "--speculate", "lookup", *options)
    assert (found["text"], found["logits_digest"]) == (plain["text"], plain["logits_digest"])
    assert plain["speculation"] == {"drafted": 0, "accepted": 0, "passes": 39}
    counts = found["speculation"]
    assert counts["passes"] + counts["accepted"] == 39
    assert counts["passes"] < 25


def test_a_draft_model_changes_no_text(llama, tmp_path):
    draft = tmp_path / "draft.dtrans"
    as_json("compile", llama.folder, "--dtype", "int4", "-o", draft)
    found = as_json("run", llama.folder, *REPEATS, "--speculate", draft)
    assert found["logits_digest"] == as_json("run", llama.folder, *REPEATS)["logits_digest"]
    assert found["speculation"]["drafted"] > 0


@pytest.mark.parametrize("options", [["--batch-size", 3], ["--cards", 2], ["--replicas", 2]])
def test_a_batch_has_the_same_results(llama, tmp_path, options):
    requests = [{"prompt": "the other thing " * n, "max_tokens": 30} for n in range(1, 6)]
    (tmp_path / "in").write_text("".join(json.dumps(it) + "\n" for it in requests))

    def results(name, *more):
        as_json("batch", llama.folder, "-i", tmp_path / "in", "-o", tmp_path / name, *more)
        return [json.loads(line)["tokens"] for line in (tmp_path / name).read_text().splitlines()]

    assert results("drafted", "--speculate", "lookup", *options) == results("plain")


def test_a_chat_speculates_unless_its_logits_are_floats(tmp_path):
    model = teach(Checkpoint(tmp_path / "talker"), "chatml", 7)

    def accepted(*options):
        (turn,) = as_json("chat", model, "-p", "Hi", "-n", 20, *options)["turns"]
        return turn["speculation"]["accepted"]

    assert accepted() > 0
    assert accepted("--dtype", "f32") == accepted("--speculate", "off") == 0


def test_a_draft_model_that_cannot_serve_is_refused(llama, gpt2, tmp_path):
    assert_refused(llama.run("--speculate", tmp_path / "lokup"), "off and lookup")
    hybrid = Checkpoint(tmp_path / "hybrid", "lfm2")
    assert_refused(hybrid.run("--speculate", hybrid.folder), "recurrent state")
    assert_refused(gpt2.run("--speculate", ""), "off, lookup or a model", status=2)


def test_an_estimate_gains_as_much_as_is_accepted():
    model = [ROOT / "bench/models/gpt2", "--prompt-tokens", 32, "--new-tokens", 65]

    def rate(*options):
        return as_json("estimate", *model, *options)["end_to_end"]["decode_tokens_per_second"]

    drafting = ["--speculate", "lookup", "--acceptance"]
    assert rate(*drafting, 0) < rate() < rate(*drafting, 1) < 4 * rate()
    assert rate(*drafting, 1) == pytest.approx(4 * rate(*drafting, 0), rel=0.02)
    for passes in [22, 25, 29, 49]:
        share = (64 / passes - 1) / 3
        assert rate(*drafting, share) == pytest.approx(64 / passes * rate(*drafting, 0), rel=0.05)
    assert_refused(dtrans("estimate", *model, "--speculate", "lookup"), "--acceptance", status=2)
