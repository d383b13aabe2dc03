"""scripts/acceptance's runner, on checks that take no time."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

FAKES = '''
import os, signal, subprocess, sys, time
from pathlib import Path
import runner

def ran(name, met=True):
    with open("build/ran", "a") as file:
        print(name, file=file)
    yield name, 1, "at least 1", met

def first():
    """Passes."""
    yield from ran("first")

def varied():
    """Does as it is told."""
    what = os.environ["FAKE"]
    if what != "silent":
        yield from ran("varied", {"miss": False, "skip": None}.get(what, True))
    if what == "raise":
        raise ValueError("broken")
    if what == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if what in ["hang", "litter"]:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        stubborn = subprocess.Popen(["sleep", "60"])
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            Path("build/started").write_text(f"{stubborn.pid}\\n")
            time.sleep(60 * (what == "hang"))
        finally:
            Path("build/tidied").touch()

def group():
    """Has parts."""
    return {part: ran(part) for part in ["one", "two"]}

sys.exit(runner.main([first, varied, group], sys.argv[1:], Path.cwd()))
'''
ALL = ["first", "varied", "one", "two"]


class Checkout:
    def __init__(self, folder):
        self.folder, self.build = folder, folder / "build"
        self.build.mkdir()
        (folder / ".gitignore").write_text("/build/\n")
        (folder / "fakes.py").write_text(FAKES)
        self.git("init")
        self.commit()

    def git(self, *words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
        alone = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.check_output(command, cwd=self.folder, env=alone, text=True).strip()

    def commit(self):
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "More")

    def start(self, *arguments, fake="pass"):
        (self.build / "ran").write_text("")
        with (self.build / "said").open("w") as said:
            return subprocess.Popen(
                [sys.executable, "fakes.py", *arguments],
                cwd=self.folder,
                env=os.environ | {"PYTHONPATH": str(Path(__file__).parent), "FAKE": fake},
                stdout=said,
                stderr=said,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def run(self, *arguments, **options):
        """The exit status, and the checks that ran."""
        status = self.start(*arguments, **options).wait(30)
        return status, (self.build / "ran").read_text().split()

    def said(self):
        return (self.build / "said").read_text()

    def entry(self, check):
        lines = (self.build / "acceptance/record.jsonl").read_text().splitlines()
        return [it for it in map(json.loads, lines) if it["check"] == check][-1]

    def grandchild(self):
        file = self.build / "started"
        wait_until(lambda: file.exists() and file.read_text().endswith("\n"))
        return int(file.read_text())


def wait_until(is_so):
    deadline = time.monotonic() + 20
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return ") Z " in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return True


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_it_records_each_check_and_does_not_repeat_a_pass(checkout):
    assert checkout.run() == (0, ALL)
    entry = checkout.entry("group/two")
    assert (entry["result"], entry["dirty"]) == ("passed", False)
    assert entry["commit"] == checkout.git("rev-parse", "HEAD")
    assert entry["figures"] == [{"what": "two", "figure": "1", "target": "at least 1", "met": True}]
    assert checkout.run() == (0, [])
    assert "met     two: 1 (target: at least 1)" in checkout.said()
    assert checkout.run("--again") == (0, ALL)


def test_a_name_runs_a_check_or_a_group_again(checkout):
    assert checkout.run("group/two", "first") == (0, ["two", "first"])
    assert checkout.run("group", "--resume") == (0, ["one"])
    assert checkout.run("group") == (0, ["one", "two"])
    assert checkout.run() == (0, ["varied"])
    assert checkout.run("first", "grou") == (2, [])
    assert "no check called grou" in checkout.said()
    assert checkout.run("--help") == (0, [])
    assert "Parts: one, two" in checkout.said()


def test_a_pass_counts_only_for_the_code_that_it_ran_on(checkout):
    checkout.run()
    for file, text in ("new", "a"), ("new", "b"), (".gitignore", "/build/\n#"):
        (checkout.folder / file).write_text(text)
        assert checkout.run() == (0, ALL)
        assert checkout.entry("first")["dirty"]
    assert checkout.run() == (0, [])
    checkout.commit()
    assert checkout.run("first", "--resume") == (0, ["first"])
    checkout.git("checkout", "--quiet", "HEAD~")
    assert checkout.run() == (0, [])


@pytest.mark.parametrize(
    ("fake", "result", "status"),
    [
        ("miss", "missed", 1),
        ("skip", "skipped", 0),
        ("raise", "crashed", 1),
        ("die", "crashed", 1),
        ("silent", "crashed", 1),
    ],
)
def test_it_goes_on_past_a_failure_and_repeats_only_that(checkout, fake, result, status):
    checkout.run("varied")
    found, ran = checkout.run("--again", fake=fake)
    assert (found, ran[-2:]) == (status, ["one", "two"])
    assert checkout.entry("varied")["result"] == result
    assert checkout.run() == (0, ["varied"])


def test_the_limit_ends_all_that_a_check_started(checkout):
    assert checkout.run("--limit", "0.025", fake="hang") == (1, ALL)
    entry = checkout.entry("varied")
    assert (entry["result"], len(entry["figures"])) == ("timed out", 1)
    assert entry["seconds"] >= 1.5
    assert (checkout.build / "tidied").exists()
    wait_until(lambda: has_ended(checkout.grandchild()))


def test_a_check_that_passes_leaves_no_process(checkout):
    assert checkout.run(fake="litter") == (0, ALL)
    wait_until(lambda: has_ended(checkout.grandchild()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_it_and_the_next_run_resumes(checkout, number):
    process = checkout.start(fake="hang")
    grandchild = checkout.grandchild()
    process.send_signal(number)
    assert process.wait(30) == 1
    wait_until(lambda: has_ended(grandchild))
    assert checkout.entry("varied")["result"] == "interrupted"
    assert checkout.run() == (0, ALL[1:])


def test_a_kill_and_a_torn_record_lose_no_other_check(checkout):
    checkout.run("varied")
    process = checkout.start("--again", fake="hang")
    group = os.getpgid(checkout.grandchild())
    process.kill()
    process.wait()
    os.killpg(group, signal.SIGKILL)
    with (checkout.build / "acceptance/record.jsonl").open("a") as file:
        file.write('{"check": "gro')
    assert checkout.run() == (0, ALL[1:])
    assert checkout.run() == (0, [])


def test_listing_runs_nothing(checkout):
    checkout.run("first")
    old = checkout.git("rev-parse", "HEAD")[:7]
    (checkout.folder / "new").touch()
    checkout.run("varied", fake="miss")
    assert checkout.run("--list") == (0, [])
    first, varied, *others = (line.split() for line in checkout.said().splitlines())
    assert first[:2] + first[4:] == ["first", "passed", f"{old},", "out", "of", "date"]
    assert varied[:2] + varied[4:] == ["varied", "missed", old, "with", "changes"]
    assert others == [["group/one", "not", "run"], ["group/two", "not", "run"]]
