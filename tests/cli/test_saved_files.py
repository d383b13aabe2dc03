"""All of a user's files at once: from another editor, at odd paths, in another locale."""

import json
import os
import subprocess

import pytest

from batches import make_requests
from harness import ROOT, as_json, assert_refused, dtrans


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    """Turkish has a decimal comma, and its own idea of the letter i."""
    folder = tmp_path_factory.mktemp("locales")
    make = ["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder / "tr_TR"]
    subprocess.run(make, check=True)
    environment = {"LOCPATH": str(folder), "LC_ALL": "tr_TR"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=environment) == b"1,0"
    # glibc leaks its copy of LOCPATH.
    return environment | {"ASAN_OPTIONS": "detect_leaks=0"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_results_do_not_change(gpt2, batch, locales, encoding):
    prompt, board = gpt2.folder / "my pr\xf6mpt.txt", gpt2.folder / "m\xe0 carte.toml"
    prompt.write_text("the other\nIt's caf\xe9\n")
    board.write_text((ROOT / "hw/boards/kv260.toml").read_text())
    batch.write(make_requests(4))

    def results(**options):
        run = as_json(
            "run", gpt2.folder, "-f", prompt, "--hw", board, "--temp", 0.8, "--seed", 1, **options
        )
        as_json(*batch.command, "--seed", 1, "--top-p", 0.9, **options)
        lines = batch.results()
        batch.forget()
        return run["logits_digest"], run["text"], run["accelerator"], lines

    expected = results()
    for path in gpt2.folder.glob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()), indent=1, ensure_ascii=False))
    for path in [prompt, board, batch.input, *gpt2.folder.glob("*.json")]:
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert results(env=os.environ | locales) == expected


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_with_no_mark_is_named(gpt2, encoding):
    words = "NUL", "UTF-16", "as UTF-8"
    command = ["tokenize", gpt2.folder, "-f", "-"]
    assert_refused(dtrans(*command, input="caf\xe9".encode(encoding)), *words)
    valid_utf8 = dtrans(*command, input="the other".encode(encoding))
    assert all(word in valid_utf8.stderr for word in words)
    config = gpt2.folder / "config.json"
    config.write_text(config.read_text(), encoding=encoding)
    assert_refused(gpt2.run(), "config.json", *words)


def test_a_prompt_may_hold_a_nul(gpt2):
    tokens = as_json("tokenize", gpt2.folder, "-f", "-", input=b"the\0")["tokens"]
    vocabulary = json.loads((gpt2.folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    assert tokens[-1] == vocabulary["\u0100"]  # GPT-2's spelling of the byte 0.
