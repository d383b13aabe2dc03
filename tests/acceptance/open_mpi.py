"""The cluster under conda-forge's Open MPI 5. The tests use Debian's, which is version 4."""

import os
import signal
from pathlib import Path

from faults import tiny_batch
from running import conda_environment, dtrans, verdict

from batches import wait_for

TWO_CARDS = ["--seed", 1, "--cards", 2]


def open_mpi_5():
    """4000 requests on two cards, and then with a rank killed."""
    if not (home := conda_environment("openmpi5", "openmpi=5")):
        yield "Open MPI 5", "skipped", "micromamba is needed", None
        return
    # The two versions' libraries have one name and one ABI.
    environment = os.environ | {
        "PATH": f"{home}/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{home}/lib",
    }

    with tiny_batch(4000) as (batch, expected):
        summary = dtrans(*batch.command, *TWO_CARDS, env=environment)
        yield verdict("the results, beside one card's", batch.results() == expected)
        yield "relaunches", summary["interruptions"], "none", summary["interruptions"] == 0

        batch.forget()
        with batch.start(*TWO_CARDS, env=environment) as process:
            rank = wait_for(lambda: batch.ranks().get(1))
            is_version_5 = f"{home.resolve()}/lib/libmpi" in Path(f"/proc/{rank}/maps").read_text()
            os.kill(rank, signal.SIGKILL)
            process.communicate()
        yield "the ranks' library", "5" if is_version_5 else "another", "5", is_version_5
        said = [(it["card"], it["message"]) for it in batch.diagnosis()["incidents"]]
        right = [(1, "it ended on signal 9 (Killed)")]
        yield "the killed rank", said, right, said == right
        yield verdict("the results after the kill", batch.results() == expected)
        yield "processes left", len(batch.processes()), "none", not batch.processes()
