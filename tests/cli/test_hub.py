"""Downloads, against a mock hub."""

import fcntl
import json
import os
import pty
import shutil
import subprocess

import pytest

from harness import (
    DATA,
    DTRANS,
    Checkpoint,
    as_json,
    assert_refused,
    digest_of,
    dtrans,
    edit_json,
    without_flock,
)
from mock_hub import MockHub, url_of

WEIGHTS = "model.safetensors"
RUN = ["-p", "the", "-n", "3", "--json"]


@pytest.fixture
def hub(gpt2, tmp_path, monkeypatch):
    hub = MockHub(gpt2.folder)
    hub.expected = as_json("run", gpt2.folder, *RUN) | {"revision": hub.commit}
    hub.cache = tmp_path / "home/hub/models--org--tiny"
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_ENDPOINT", url_of(hub.front) + "/")
    yield hub
    hub.stop()


def run(name="org/tiny"):
    return dtrans("run", name, *RUN)


def assert_runs(hub, name="org/tiny"):
    result = run(name)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == hub.expected
    return result


def test_an_estimate_fetches_only_the_config(hub):
    assert (
        as_json("estimate", "org/tiny", "--prompt-tokens", 2, "--new-tokens", 2)["latency_ms"] > 0
    )
    assert hub.fetched() == {"config.json"}
    hub.forbidden = [WEIGHTS]
    assert as_json("inspect", "org/tiny")["width"] == 24


def test_fills_the_standard_cache_once(hub):
    assert_runs(hub)
    assert (hub.cache / "refs/main").read_text() == hub.commit
    for name in WEIGHTS, "config.json":
        link = hub.cache / "snapshots" / hub.commit / name
        assert str(link.readlink()) == f"../../blobs/{hub.etag(name)}"
        assert link.read_bytes() == hub.files[name]
    hub.requests.clear()
    assert_runs(hub)
    assert [request[:2] for request in hub.requests] == [("HEAD", "config.json")]


@pytest.mark.parametrize(
    ("variable", "inside"),
    [
        ("HF_HUB_CACHE", "."),
        ("XDG_CACHE_HOME", "huggingface/hub"),
        ("HOME", ".cache/huggingface/hub"),
    ],
)
@pytest.mark.usefixtures("hub")
def test_where_the_cache_is(tmp_path, monkeypatch, variable, inside):
    monkeypatch.delenv("HF_HOME")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    as_json("inspect", "org/tiny")
    assert (tmp_path / "elsewhere" / inside / "models--org--tiny/refs/main").exists()


def test_tokenize_and_inspect_fetch_no_weights(hub):
    assert as_json("inspect", "org/tiny")["width"] == 24
    assert as_json("tokenize", "org/tiny", "-p", "the")["tokens"] == hub.expected["prompt_tokens"]
    assert WEIGHTS not in hub.fetched()


def test_shards_and_a_renamed_model(hub, tmp_path):
    sharded = Checkpoint(tmp_path / "sharded", "llama3_sharded").folder
    hub.files = {path.name: path.read_bytes() for path in sharded.iterdir()}
    hub.expected = as_json("run", sharded, *RUN) | {"revision": hub.commit}
    assert_runs(hub, "old-name")


def test_a_cut_connection_resumes(hub):
    hub.cuts = [1000, 2000]
    assert_runs(hub)
    assert hub.ranges_asked() == [None, "bytes=1000-", "bytes=3000-"]


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_later_run_resumes(hub, honours_ranges):
    hub.cuts = [1000, 0, 0, 0]
    assert_refused(run(), WEIGHTS)
    assert not (hub.cache / "snapshots" / hub.commit / WEIGHTS).exists()
    hub.requests.clear()
    hub.honours_ranges = honours_ranges
    assert_runs(hub)
    assert hub.ranges_asked() == ["bytes=1000-"]


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(hub):
    hub.cuts = [1000, 1000]  # The pause before the retry makes the download last.
    ours, theirs = pty.openpty()
    subprocess.run([DTRANS, "run", "org/tiny", *RUN], stderr=theirs, check=True)
    assert b"\rdownloading 'model.safetensors' [" in os.read(ours, 4096)
    shutil.rmtree(hub.cache)
    hub.cuts = [1000, 1000]
    assert "\r" not in assert_runs(hub).stderr


def test_a_damaged_part_is_fetched_again(hub):
    (hub.cache / "blobs").mkdir(parents=True)
    (hub.cache / "blobs" / f"{hub.etag(WEIGHTS)}.incomplete").write_bytes(b"x" * 500)
    assert_runs(hub)
    assert hub.ranges_asked() == ["bytes=500-", None]


@pytest.mark.parametrize("name", [WEIGHTS, "tokenizer.json"])
def test_a_wrong_checksum_never_gets_the_name(hub, name):
    hub.served[name] = hub.files[name][:-1] + b"?"
    assert_refused(run(), name, "checksum")
    assert not list((hub.cache / "blobs").glob(hub.etag(name) + "*"))
    assert not (hub.cache / "snapshots" / hub.commit / name).is_symlink()
    hub.served.clear()
    assert_runs(hub)


@pytest.mark.parametrize("in_file", [True, False])
def test_the_token_goes_to_the_endpoint_only(hub, tmp_path, monkeypatch, in_file):
    if in_file:
        (tmp_path / "home").mkdir()
        (tmp_path / "home/token").write_bytes(b"hf_test\r\n")
    else:
        monkeypatch.setenv("HF_TOKEN", "hf_test")
    assert_runs(hub)
    sent = {
        (on_storage, headers.get("Authorization")) for _, _, on_storage, headers in hub.requests
    }
    assert sent == {(False, "Bearer hf_test"), (True, None)}


@pytest.mark.parametrize("value", ["1", "on", "YES", "True"])
def test_offline(hub, monkeypatch, value):
    assert_runs(hub)
    hub.requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", value)
    assert_runs(hub)
    assert_refused(run("org/other"), "HF_HUB_OFFLINE")
    assert not hub.requests


def test_the_cache_serves_while_the_hub_is_down(hub):
    assert_runs(hub)
    hub.statuses = [503]
    assert "using the cached copy" in assert_runs(hub).stderr


def test_a_failed_update_keeps_the_old_commit(hub, monkeypatch):
    assert_runs(hub)
    hub.commit = "b" * 40
    hub.files[WEIGHTS], hub.served[WEIGHTS] = b"new", b"bad"
    assert_refused(run(), "checksum")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert_runs(hub)


def test_refusals_and_retries(hub):
    assert_refused(run("org/absent"), "org/absent", "404")
    hub.statuses = [401]
    assert_refused(run(), "401", "HF_TOKEN")
    hub.statuses = [503] * 4
    assert_refused(run(), "503")
    hub.statuses = [429, 503]
    assert_runs(hub)


def test_a_reply_cannot_lead_outside_the_cache(hub):
    hub.commit = "../../../escaped"
    assert_refused(run(), "did not answer like a model hub")
    assert not hub.cache.exists()


def test_two_processes_download_once(hub):
    hub.cuts = [1000]  # The pause before the retry makes them overlap.
    processes = [
        subprocess.Popen([DTRANS, "run", "org/tiny", *RUN], stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    assert [json.loads(process.communicate()[0]) for process in processes] == [hub.expected] * 2
    assert hub.ranges_asked() == [None, "bytes=1000-"]


def test_a_file_that_another_process_put_in_place_is_left_alone(hub):
    lock = hub.cache.parent / ".locks" / hub.cache.name / f"{hub.etag(WEIGHTS)}.lock"
    lock.parent.mkdir(parents=True)
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        process = subprocess.Popen(
            [DTRANS, "run", "org/tiny", *RUN], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        assert b"waiting for another download" in process.stderr.readline()
        # With no blob, as on a file system without links.
        (hub.cache / "snapshots" / hub.commit / WEIGHTS).write_bytes(hub.files[WEIGHTS])
    assert json.loads(process.communicate()[0]) == hub.expected
    assert hub.ranges_asked() == []


def test_a_link_whose_blob_was_deleted_is_mended(hub):
    assert_runs(hub)
    (hub.cache / "blobs" / hub.etag(WEIGHTS)).unlink()
    assert_runs(hub)
    assert hub.ranges_asked() == [None, None]


def test_a_revision_pins_a_commit(hub, gpt2):
    old = hub.commit
    hub.branches.append("refs/pr/1")
    assert as_json("run", "org/tiny", *RUN, "--revision", "refs/pr/1") == hub.expected
    assert (hub.cache / "refs/refs/pr/1").read_text() == old
    assert not (hub.cache / "refs/main").exists()

    gpt2.always_choose(7)
    hub.commit, hub.files[WEIGHTS] = "b" * 40, gpt2.weights.read_bytes()
    newer = as_json("run", "org/tiny", *RUN)
    assert (newer["revision"], newer["tokens"]) == (hub.commit, [7] * 3)
    assert as_json("run", "org/tiny", *RUN, "--revision", old) == hub.expected
    assert (hub.cache / "refs/main").read_text() == hub.commit

    assert_refused(dtrans("run", "org/tiny", "--revision", "v9"), "no revision 'v9'")
    assert_refused(dtrans("run", "org/tiny", "--revision", "../x"), "not the name", status=2)
    assert_refused(dtrans("run", gpt2.folder, "--revision", "main"), "on this machine", status=2)


@pytest.mark.parametrize("has_config", [False, True])
def test_a_repository_of_gguf_files(hub, monkeypatch, has_config):
    parts = {path.name: path.read_bytes() for path in (DATA / "gguf/split").iterdir()}
    config = {"config.json": hub.files["config.json"]} if has_config else {}
    hub.files = config | parts | {"tiny-Q4_K_M.gguf": (DATA / "gguf/llama.gguf").read_bytes()}
    assert digest_of("org/tiny:F16") == digest_of(DATA / "gguf/qwen2.gguf")
    assert "tiny-Q4_K_M.gguf" not in hub.fetched()
    assert as_json("run", "org/tiny", *RUN)["revision"] == hub.commit
    assert_refused(run("org/tiny:Q2_K"), "Q2_K", "tiny-Q4_K_M.gguf")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    for name in "org/tiny", "org/tiny:Q4_K_M":
        assert digest_of(name) == digest_of(DATA / "gguf/llama.gguf")


def test_an_adapter_or_its_base_may_be_on_the_hub(hub, gpt2, tmp_path):
    adapter = shutil.copytree(DATA / "adapters/conv1d", tmp_path / "adapter")
    expected = digest_of(gpt2.folder, "--lora", adapter)
    edit_json(adapter / "adapter_config.json", base_model_name_or_path="org/tiny")
    assert digest_of(adapter) == expected
    hub.commit = "b" * 40
    hub.files = {path.name: path.read_bytes() for path in adapter.iterdir()}
    assert digest_of(gpt2.folder, "--lora", "org/tiny") == expected


def test_waits_as_long_as_the_rate_limit_says(hub):
    hub.statuses, hub.error_headers = [429], {"RateLimit": '"resolvers";r=0;t=1'}
    assert "trying again in 1 s" in assert_runs(hub).stderr


@pytest.mark.parametrize("gives_codes", [True, False])
def test_only_the_hubs_own_word_marks_a_file_as_absent(hub, gives_codes):
    hub.gives_codes = gives_codes
    assert_runs(hub)
    assert (hub.cache / ".no_exist" / hub.commit / "added_tokens.json").exists() == gives_codes


def test_downloads_on_a_file_system_without_flock(hub, tmp_path):
    assert as_json("run", "org/tiny", *RUN, env=without_flock(tmp_path)) == hub.expected
    assert not list(hub.cache.parent.rglob("*.soft"))
