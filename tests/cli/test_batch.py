"""`dtrans batch`, against lone runs, and through kills and full disks."""

import json
import re
import resource
import shutil
import signal

import pytest

from batches import Batch, make_requests, wait_for
from harness import DATA, as_json, assert_refused, dtrans, without_flock


def test_each_request_gets_the_tokens_of_a_lone_run(batch):
    requests = [*make_requests(24), {"id": "long", "prompt": "a", "max_tokens": 999}]
    batch.write(requests)
    results = batch.afresh("--seed", 7)
    for request, result in zip(requests, results, strict=True):
        options = {
            "-p": request["prompt"],
            "-n": request["max_tokens"],
            "--seed": result.get("seed", 0),
        }
        options |= {
            f"--{key.replace('_', '-')}": request[key]
            for key in ["temp", "top_k", "top_p"]
            if key in request
        }
        alone = as_json("run", batch.model, *(x for option in options.items() for x in option))
        assert result["id"] == request["id"]
        assert result.get("seed") == request.get("seed", result.get("seed"))
        for field in "tokens", "text", "stop_reason":
            assert result[field] == alone[field]
    for options in ["--together", 1], ["--together", 5], ["--kernels", "reference"]:
        assert batch.afresh("--seed", 7, *options) == results


def test_requests_share_the_cards_token_rows(batch):
    batch.write([request | {"prompt": "the"} for request in make_requests(5, 4)])
    assert batch.afresh("--seed", 1, "--device", "rtl", "--hw", "kv260") == batch.afresh(
        "--seed", 1
    )


def test_a_bad_line_gets_an_error_and_the_rest_go_on(batch):
    bad = {
        b"{oops": "line 2",
        b'"text"': "not a JSON object",
        b'{"id": 1}': "prompt",
        b'{"id": 1.5, "prompt": "a"}': "whole number",
        b'{"prompt": "caf\xe9"}': "not valid JSON",
        b'{"prompt": "a", "max_tokens": -1}': "max_tokens",
        b'{"prompt": "a", "max_new_tokens": 1}': "called max_tokens",
        b'{"prompt": "%s"}' % (b" q" * 200): "context holds 160",
        b'{"prompt": "%s"}' % (b"a" * 17_000_000): "16 MiB",
    }
    good = b'{"prompt": "a", "max_tokens": 2, "note": []}'
    batch.input.write_bytes(b"\n".join([good, *bad, good]))
    summary = as_json(*batch.command)
    assert (summary["completed"], summary["failed"]) == (2, len(bad))
    first, *errors, last = batch.results()
    assert first == last
    for result, words in zip(errors, bad.values(), strict=True):
        assert words in result["error"]
    assert errors[2]["id"] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_requests_as_people_save_them(batch, encoding):
    batch.write(make_requests(5))
    expected = batch.afresh("--seed", 1)
    batch.input.write_bytes(
        ("\r\n" + batch.input.read_text().replace("\n", " \r\n\r\n")).encode(encoding)
    )
    assert batch.afresh("--seed", 1) == expected


@pytest.mark.parametrize(
    "text",
    ["", "a prompt\nanother\n", '[\n{"prompt": "a"},\n{"prompt": "b"}\n]', '{\n "prompt": "a"\n}'],
)
def test_a_file_that_holds_no_requests(batch, text):
    batch.input.write_text(text)
    assert_refused(dtrans(*batch.command), "each must be one line")
    assert not batch.state.exists()


def test_kills_and_torn_files_lose_nothing(batch):
    batch.write(make_requests(2000, 60))
    expected = batch.afresh("--seed", 3)
    batch.forget()
    batch.output.write_text("earlier\n")
    for kill in range(6):
        # Later runs name no seed, and must find the first one's.
        with batch.start(*(["--seed", 3, "--overwrite"] if kill == 0 else [])) as process:
            process.send_signal(signal.SIGKILL if kill % 3 else signal.SIGINT)
            assert process.wait() != 0
        assert batch.output.read_text() == "earlier\n"
        file = batch.state / ("journal" if kill % 2 else "results")
        file.write_bytes(file.read_bytes()[:-5] + bytes(kill * 20))
    summary = as_json(*batch.command)
    assert batch.results() == expected
    assert (summary["completed"], summary["interruptions"]) == (2000, 6)
    assert summary["new_tokens"] < sum(len(result["tokens"]) for result in expected) - 400
    assert as_json(*batch.command)["new_tokens"] == 0
    assert batch.results() == expected


def test_a_full_disk_stops_it_cleanly(batch):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3001, 3001))

    batch.write(make_requests(60))
    expected = batch.afresh("--seed", 3)
    batch.forget()
    assert_refused(dtrans(*batch.command, "--seed", 3, preexec_fn=limit_files), "cannot write")
    assert not batch.output.exists()
    assert as_json(*batch.command)["interruptions"] == 1
    assert batch.results() == expected


def test_other_work_on_the_same_output_is_refused(batch):
    batch.write(make_requests(2000, 60))
    with batch.start("--seed", 3) as process:
        process.send_signal(signal.SIGSTOP)
        second = dtrans(*batch.command)
        process.kill()
    assert_refused(second, "another batch is writing")
    assert_refused(dtrans(*batch.command, "--dtype", "f32"), "another model")
    assert_refused(dtrans(*batch.command, "-n", 3), "other defaults")
    assert_refused(dtrans(*batch.command, "--seed", 4), "the seed 3")
    batch.write(make_requests(3))
    assert_refused(dtrans(*batch.command), "other requests", str(batch.state))
    assert_refused(dtrans(*batch.command, "-o", batch.input), "would replace", status=2)


def test_a_journal_of_version_1_still_resumes(tmp_path):
    batch = Batch(DATA / "stored/version1.dtrans", tmp_path)
    shutil.copy(DATA / "stored/requests.jsonl", batch.input)
    expected = batch.afresh("--seed", 5)
    batch.forget()
    batch.state.mkdir()
    journal = (DATA / "stored/journal1.bin").read_bytes()
    (batch.state / "journal").write_bytes(journal)
    assert as_json(*batch.command)["new_tokens"] == 0
    assert batch.results() == expected

    (batch.state / "journal").write_bytes(journal[:8] + b"\3" + journal[9:])
    assert_refused(dtrans(*batch.command), "version 3, newer")


def test_an_old_journal_resumes_with_its_requests_read_as_they_were(batch):
    stored = DATA / "stored/batch_with_side_files"
    shutil.copy(stored / "tokenizer_config.json", batch.model)
    shutil.copy(stored / "requests.jsonl", batch.input)
    released = [json.loads(line) for line in (stored / "results.jsonl").read_bytes().splitlines()]
    assert batch.afresh("--seed", 5)[:-1] != released[:-1]
    batch.forget()
    batch.state.mkdir()
    shutil.copy(stored / "journal", batch.state)
    assert as_json(*batch.command)["new_tokens"] > 0
    assert batch.results() == released


def test_finished_results_are_kept_unless_overwrite_is_given(batch):
    batch.write(make_requests(9))
    first = batch.afresh("--temp", 1)
    shutil.rmtree(batch.state)
    assert_refused(dtrans(*batch.command, "--temp", 1), "not empty", "--overwrite", status=2)
    assert (batch.results(), batch.state.exists()) == (first, False)
    as_json(*batch.command, "--temp", 1, "--overwrite")
    assert batch.results() != first

    batch.forget()
    batch.output.touch()
    assert as_json(*batch.command)["completed"] == 9


@pytest.mark.parametrize("name", ["results", "checksums", "journal"])
def test_a_flipped_bit_in_the_state_is_never_published(batch, name):
    batch.write(make_requests(2000, 60))
    expected = batch.afresh("--seed", 3)
    batch.forget()
    with batch.start("--seed", 3) as process:
        wait_for(lambda: (batch.state / "checksums").stat().st_size >= 80)
        process.kill()
    content = bytearray((batch.state / name).read_bytes())
    # In the results, one digit becomes another, so the line is still JSON.
    content[re.search(rb'"tokens":\[\d', content).end() - 1 if name == "results" else 72] ^= 1
    (batch.state / name).write_bytes(content)
    result = dtrans(*batch.command)
    assert batch.results() == expected
    assert ("is damaged, so it is made again" in result.stderr) == (name != "journal")


def test_requests_that_change_meanwhile_get_no_result(batch):
    batch.write(make_requests(4000, 30))
    expected, content = batch.afresh("--seed", 3), batch.input.read_bytes()
    batch.forget()
    with batch.start("--seed", 3) as process, batch.input.open("r+b") as file:
        file.write(content.replace(b"other", b"outer"))
        file.flush()
        assert b"was changed while it was read" in process.communicate()[1]
    batch.input.write_bytes(content)
    as_json(*batch.command)
    assert batch.results() == expected


def test_what_python_writes_for_nan_keeps_its_id(batch):
    request = {"prompt": "a", "max_tokens": 2}
    nan = float("nan")
    batch.write(
        [request | {"id": 1}, {"score": nan, "id": 2} | request, {"temp": nan, "id": 3} | request]
    )
    with batch.input.open("a") as file:
        file.write('{"id": "cut", "prompt": "a\n')
    first, scored, hot, cut = batch.afresh()
    assert scored == first | {"id": 2}
    assert (hot["id"], cut["id"]) == (3, "cut")
    assert "temp" in hot["error"]
    assert "JSON" in cut["error"]


def test_a_file_system_without_flock_still_lets_one_batch_in(batch, tmp_path):
    environment = without_flock(tmp_path)
    batch.write(make_requests(2000, 60))
    with batch.start(env=environment) as process:
        process.send_signal(signal.SIGSTOP)
        second = dtrans(*batch.command, env=environment)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert_refused(second, "another batch is writing", "journal.soft")
    assert not (batch.state / "journal.soft").exists()
