"""A server on ranks gives a lone server's replies, through their failures."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from batches import wait_for
from harness import as_json
from servers import TEXT, choices_of, make_talker, serving, varied_requests

REQUESTS = [it | {"max_tokens": 150, "ignore_eos": True} for it in varied_requests(40)]


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    return make_talker(tmp_path_factory.mktemp("serve") / "talker").folder


@pytest.fixture(scope="module")
def expected(talker):
    with serving(talker) as server:
        return [server.post(TEXT, **it)["choices"] for it in REQUESTS]


def stream_all(server):
    with ThreadPoolExecutor(12) as pool:
        return list(pool.map(lambda it: choices_of(server.stream(TEXT, **it)), REQUESTS))


@pytest.mark.parametrize(
    "options",
    [
        ["--replicas", 2, "--inject", "crash*3,every=0.05"],
        ["--cards", 2, "--inject", "crash*2,every=0.05"],
        ["--spares", 1, "--replay", 1, "--inject", "flip,miscompute,crash,every=0.05"],
    ],
    ids=["replicas", "cards", "corruption"],
)
def test_no_stream_loses_repeats_or_changes_a_token(talker, expected, options, tmp_path):
    faults = 2 if "--cards" in options else 3
    with serving(talker, "--batch-size", 4, "--records", tmp_path / "r", *options) as server:
        while server.metrics()["interruptions_total"] < faults:
            assert stream_all(server) == expected
    assert len(as_json("diagnose", tmp_path / "r")["incidents"]) == faults


def test_an_idle_server_outlives_its_ranks_and_they_keep_prefixes(talker, expected):
    with serving(talker, "--spares", 1, "--most-failures", 1) as server:
        for kills in range(1, 4):
            body = {"prompt": "the other thing " * 30}
            server.post(TEXT, **body)
            assert server.post(TEXT, **body)["usage"]["prompt_tokens_details"]["cached_tokens"] > 64
            (rank,) = server.ranks()
            os.kill(rank, signal.SIGKILL)
            wait_for(lambda kills=kills: server.metrics()["interruptions_total"] == kills)
        assert stream_all(server) == expected
        ranks = server.ranks()
    assert not [it for it in ranks if Path(f"/proc/{it}").exists()]
