"""Batches on several cards and replicas, as real processes that fail."""

import json
import os
import resource
import signal

import pytest

from batches import Batch, make_requests, wait_for
from harness import as_json, assert_refused, digest_of, dtrans
from mock_vitis import Board

SEED = ["--seed", 3]


def expect(batch, count, *options, most_tokens=40):
    """The results of one card, which test_batch.py holds to lone runs."""
    batch.write(make_requests(count, most_tokens))
    expected = batch.afresh(*SEED, *options)
    batch.forget()
    return expected


@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_cards_and_replicas_change_no_token(gpt2, tmp_path, dtype):
    batch = Batch(gpt2.folder, tmp_path)
    expected = expect(batch, 60, "--dtype", dtype)
    for options in ["--cards", 2, "--together", 3], ["--cards", 2, "--replicas", 2, "--replay", 1]:
        assert batch.afresh(*SEED, "--dtype", dtype, "--stagger", 0, *options) == expected
        assert (batch.blamed(), batch.processes()) == ([], {})
    assert not (batch.state / "model.dtrans").exists()
    assert digest_of(gpt2.folder, "--cards", 2, "--dtype", dtype) == digest_of(
        gpt2.folder, "--dtype", dtype
    )


def test_replicas_do_not_share_open_mpis_folder(gpt2, tmp_path, monkeypatch):
    batch = Batch(gpt2.folder, tmp_path)
    expected = expect(batch, 8)
    obstacle = tmp_path / "tmp" / f"ompi.{os.uname().nodename.split('.')[0]}.{os.getuid()}"
    obstacle.parent.mkdir()
    obstacle.touch()
    monkeypatch.setenv("TMPDIR", str(obstacle.parent))
    assert batch.afresh(*SEED, "--cards", 2, "--replicas", 2, "--stagger", 0) == expected
    assert (batch.blamed(), list(obstacle.parent.iterdir())) == ([], [obstacle])


def test_replicas_of_one_card_need_no_mpi(batch):
    expected = expect(batch, 20)
    as_json(*batch.command, *SEED, "--replicas", 2, env={"PATH": ""})
    assert batch.results() == expected
    batch.forget()
    assert_refused(dtrans(*batch.command, "--cards", 2, env={"PATH": ""}), "openmpi-bin")


def test_simulated_cards_report_their_own_faults(batch):
    card = ["--device", "rtl", "--hw", "ecp5", "--cards", 2]
    assert digest_of(batch.model, *card) == digest_of(batch.model)
    batch.write([{"prompt": "the", "max_tokens": 4}] * 3)
    expected = batch.afresh()
    assert batch.afresh(*card, "--inject", "bus@0,flip@1", "--replay", 1) == expected
    said = {it["card"]: it["message"] for it in batch.diagnosis()["incidents"]}
    assert "a read of lane 1 with an error" in said[0]
    assert "memory have changed" in said[1] or "differs from the CPU's" in said[1]


def test_a_board_is_a_ranks_device(batch, llama, tmp_path):
    board = Board(tmp_path)
    batch.write([{"prompt": "the", "max_tokens": 2}] * 2)
    expected = batch.afresh()
    batch.forget()
    # The stand-in builds its simulator once, which on a busy machine would look like a hang.
    as_json("run", llama.folder, "-p", "a", "-n", 1, *board.options, env=board.environment())
    as_json(*batch.command, *board.options, env=board.environment())
    assert (batch.results(), batch.blamed()) == (expected, [])
    assert len(batch.diagnosis()["launches"]) == 1


def test_each_fault_is_named_and_loses_nothing(batch, tmp_path):
    # ECC counts are read only a few times a second, and the work must outlast those waits.
    expected = expect(batch, 2000)
    faults = "crash,hang,link,garble,corrected,uncorrected,bus,flip,miscompute,seed=1"
    summary = as_json(
        *batch.command,
        *SEED,
        "--cards",
        2,
        "--inject",
        faults,
        "--deadline",
        2,
        "--replay",
        1,
        "--most-failures",
        99,
    )
    assert batch.results() == expected
    assert len(batch.injected()) == 9
    assert batch.blamed() == batch.injected()
    assert (summary["interruptions"], batch.processes()) == (8, {})
    assert 0 < summary["effective_time"] < 1

    (crash,) = (it for it in batch.diagnosis()["incidents"] if it["kind"] == "crash")
    assert (crash["last_exchange"]["operation"], crash["last_exchange"]["seconds"]) == (
        "compute",
        None,
    )
    said = dtrans("diagnose", batch.output, "--trace", tmp_path / "flight.json").stdout
    assert f"card {crash['card']}, crash: it ended on signal 9" in said
    names = {
        it["name"] for it in json.loads((tmp_path / "flight.json").read_bytes())["traceEvents"]
    }
    assert names >= {"send", "receive", "compute, unfinished", f"crash of card {crash['card']}"}


@pytest.mark.parametrize(
    ("options", "launches"),
    [
        (["--cards", 2, "--inject", "crash@1*2", "--most-failures", 2], [[0, 1], [0, 1], [0]]),
        (["--cards", 2, "--inject", "crash@0", "--spares", 1], [[0, 1], [2, 1]]),
        (["--cards", 2, "--inject", "hot@0"], [[0, 1], [1]]),
        (["--replicas", 2, "--stagger", 0, "--inject", "crash@1"], [[0], [1], [1]]),
    ],
)
def test_only_the_failed_replica_is_relaunched_on_a_spare_or_fewer_cards(batch, options, launches):
    expected = expect(batch, 600)
    assert batch.afresh(*SEED, *options) == expected
    found = batch.diagnosis()["launches"]
    assert [[rank["card"] for rank in launch["ranks"]] for launch in found] == launches


def test_a_full_disk_is_no_cards_fault(batch):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3001, 3001))

    expected = expect(batch, 20)
    model = batch.input.with_name("model.dtrans")
    as_json("compile", batch.model, "-o", model)
    command = ["batch", model, *batch.command[2:], *SEED, "--replicas", 2]
    assert_refused(dtrans(*command, preexec_fn=limit_files), "cannot write")
    assert batch.blamed() == []
    as_json(*command)
    assert batch.results() == expected


def test_retries_are_bounded(batch):
    expected = expect(batch, 20)
    assert_refused(dtrans(*batch.command, *SEED, "--inject", "crash*99"), "3 launches in a row")
    as_json(*batch.command)
    assert batch.results() == expected


def test_signals_from_outside_to_ranks_and_to_the_supervisor(batch):
    expected = expect(batch, 3000)
    options = [*SEED, "--cards", 2, "--deadline", 2]
    with batch.start(*options) as supervisor:
        os.kill(batch.ranks()[0], signal.SIGKILL)
        wait_for(lambda: any(it["lost_seconds"] for it in batch.diagnosis()["incidents"]))
        os.kill(batch.ranks()[1], signal.SIGSTOP)
        wait_for(
            lambda: (
                [it["lost_seconds"] for it in batch.diagnosis()["incidents"]][1:]
                not in ([], [None])
            )
        )
        os.kill(batch.ranks()[0], signal.SIGSTOP)
        supervisor.kill()
    wait_for(lambda: not batch.processes())
    assert as_json(*batch.command, *options)["interruptions"] == 3
    assert batch.results() == expected
    assert batch.blamed() == [("crash", 0), ("hang", 1), ("supervisor", None)]


def test_tokens_that_no_check_has_cleared_are_drawn_again(batch):
    batch.write([{"prompt": "the", "max_tokens": 30}] * 8)
    expected = batch.afresh()
    assert batch.afresh("--inject", "miscompute", "--replay", 0) != expected
    assert batch.afresh("--inject", "miscompute", "--replay", 1) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_hostfile_as_people_save_it_has_spares(batch, tmp_path, encoding):
    expected = expect(batch, 20)
    hosts = tmp_path / "h\xf4tes"
    hosts.write_bytes("# Rack 1\r\n\r\n localhost slots = 2 # two\r\nlocalhost".encode(encoding))
    assert batch.afresh(*SEED, "--hostfile", hosts, "--cards", 2, "--inject", "crash@1") == expected
    assert "card 2 in its place" in batch.diagnosis()["incidents"][0]["action"]


def test_a_slurm_allocation_gives_the_hosts(batch, tmp_path):
    batch.write(make_requests(2))
    scontrol = tmp_path / "scontrol"
    scontrol.write_text(
        '#!/bin/sh\n[ "$*" = "show hostnames n[1-3]" ] && printf "n1\\nn2\\nn3\\n"\n'
    )
    scontrol.chmod(0o755)
    allocation = {
        "PATH": str(tmp_path),
        "SLURM_JOB_NODELIST": "n[1-3]",
        "SLURM_TASKS_PER_NODE": "2(x2),1",
    }
    result = dtrans(*batch.command, "--replicas", 6, env=allocation)
    assert_refused(result, "need 6 slots", "the Slurm allocation has 5")


def test_mistakes_are_refused_before_any_rank_starts(batch, tmp_path):
    batch.write(make_requests(2))
    for options, words in {
        ("--cards", 3): "2 layers",
        ("--inject", "krash"): "the kinds are crash",
        ("--inject", "crash@1"): "from 0 to 0",
        ("--inject", "crash:5"): "KIND@CARD",
        ("--inject", "crash,seed"): "needs = and a number",
        ("--replicas", 20000): "16384",
    }.items():
        assert_refused(dtrans(*batch.command, *options), words, status=2)
    for text, words in {
        "-oProxyCommand=x": "line 1",
        "localhost\nlocalhost slots=two": "line 2",
        "localhost cards=2": "NAME slots=CARDS",
        "# none": "need 1 slots",
    }.items():
        (tmp_path / "hosts").write_text(text)
        assert_refused(dtrans(*batch.command, "--hostfile", tmp_path / "hosts"), words)
    assert not batch.state.exists()
    assert_refused(dtrans("diagnose", batch.output), "not the output of a batch")


def test_too_few_descriptors_are_refused_at_once(batch):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    batch.write(make_requests(4))
    assert_refused(dtrans(*batch.command, "--cards", 2, preexec_fn=limit_descriptors), "ulimit -n")


def test_another_versions_mpirun_is_refused(batch, tmp_path):
    (tmp_path / "mpirun").write_text("#!/bin/sh\necho 'mpirun (Open MPI) 9.0.1'\n")
    (tmp_path / "mpirun").chmod(0o755)
    batch.write(make_requests(4))
    result = dtrans(*batch.command, "--cards", 2, env=os.environ | {"PATH": str(tmp_path)})
    assert_refused(result, "is of version 9")
