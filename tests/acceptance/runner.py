"""Runs each check in a process of its own, under a time limit, and records its result.

A check is a generator of (what, figure, target, met), where `met` is None if it was skipped. A
function that returns a dict of such generators is a group, and its checks are called GROUP/PART.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from record import Record, revision_of

LIMIT_MINUTES = 60
# For a check that is told to stop, to remove its files and its network namespaces.
GRACE_SECONDS = 10


def checks_of(function):
    made = function()
    if isinstance(made, dict):
        return {f"{function.__name__}/{part}": check for part, check in made.items()}
    return {function.__name__: made}


def line_of(figure):
    verdict = {True: "met", False: "MISSED", None: "skipped"}[figure["met"]]
    return f"{verdict:8}{figure['what']}: {figure['figure']} (target: {figure['target']})"


def work(check, report):
    """The child. It leads a process group, so that all it starts can be ended with it."""
    os.setsid()
    try:
        for what, value, target, met in check:
            figure = {"what": what, "figure": str(value), "target": str(target)}
            figure["met"] = None if met is None else bool(met)
            print(json.dumps(figure), file=report, flush=True)
            print(line_of(figure), flush=True)
    except KeyboardInterrupt:
        sys.exit(1)


def end_group(child, grace_seconds):
    for number in signal.SIGTERM, signal.SIGKILL:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, number)
        with contextlib.suppress(KeyboardInterrupt):  # Another Ctrl-C cuts the grace short.
            child.join(grace_seconds)
    child.kill()  # It may not have had a group yet.
    child.join()


def result_of(figures):
    verdicts = {figure["met"] for figure in figures}
    return "missed" if False in verdicts else "skipped" if None in verdicts else "passed"


def run(check, limit_seconds):
    """Returns its result, and the figures that it gave before it ended."""
    with tempfile.TemporaryFile("w+") as report:
        child = multiprocessing.get_context("fork").Process(target=work, args=(check, report))
        child.start()
        try:
            child.join(limit_seconds)
            failure = {0: None, None: "timed out"}.get(child.exitcode, "crashed")
        except KeyboardInterrupt:
            failure = "interrupted"
        end_group(child, min(GRACE_SECONDS, limit_seconds))
        report.seek(0)
        figures = [json.loads(line) for line in report]
    return failure or (result_of(figures) if figures else "crashed"), figures


def run_all(checks, record, limit_seconds):
    for index, (name, check) in enumerate(checks.items(), 1):
        print(f"== {name} ({index} of {len(checks)})", flush=True)
        # If we are killed outright, this entry stands in place of an earlier pass.
        record.add(name, "unfinished", 0, [])
        start = time.monotonic()
        result, figures = run(check, limit_seconds)
        record.add(name, result, time.monotonic() - start, figures)
        if result == "interrupted":
            return


def print_record(names, record, with_figures):
    latest = record.latest()
    width = max(map(len, names))
    for name in names:
        if not (entry := latest.get(name)):
            print(f"{name:{width}}  not run")
            continue
        code = entry["commit"][:7] + (" with changes" if entry["dirty"] else "")
        age = "" if record.is_current(entry) else ", out of date"
        minutes = entry["seconds"] / 60
        print(f"{name:{width}}  {entry['result']:12}{minutes:5.1f} min  {code}{age}")
        for figure in entry["figures"] if with_figures and record.is_current(entry) else []:
            print(f"    {line_of(figure)}")


def parse(functions, arguments, checkout):
    listing = []
    for function in functions:
        listing.append(f"  {function.__name__:17}{function.__doc__}")
        if parts := [name.split("/")[1] for name in checks_of(function) if "/" in name]:
            listing.append(f"  {'':17}Parts: {', '.join(parts)}")
    parser = argparse.ArgumentParser(
        prog="scripts/acceptance",
        description="Runs the slow checks that have not yet passed on this code, or those named.",
        epilog="\n".join(["checks:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a check, a group, or GROUP/PART")
    action = parser.add_mutually_exclusive_group().add_argument
    action("--list", action="store_true", help="show the record; with names, their figures too")
    action("--again", action="store_true", help="run even the checks that have passed")
    action("--resume", action="store_true", help="skip even named checks that have passed")
    add("--limit", type=float, default=LIMIT_MINUTES, metavar="MINUTES", help="for a check (60)")
    record = checkout / "build/acceptance/record.jsonl"
    add("--record", type=Path, default=record, metavar="FILE", help=f"by default, {record}")
    options = parser.parse_intermixed_args(arguments)
    if not 0 < options.limit < 10_000:
        parser.error("--limit must be above 0 minutes, and below 10000")

    checks = {name: check for function in functions for name, check in checks_of(function).items()}
    chosen = {}
    for asked in options.names:
        found = {name: it for name, it in checks.items() if asked in [name, name.split("/")[0]]}
        if not found:
            parser.error(f"there is no check called {asked}; --help lists them")
        chosen |= found
    return options, chosen or checks


def main(functions, arguments, checkout):
    options, chosen = parse(functions, arguments, checkout)
    record = Record(options.record, revision_of(checkout))
    if options.list:
        print_record(chosen, record, with_figures=bool(options.names))
        return 0

    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:  # As it is under nohup.
            signal.signal(number, signal.default_int_handler)
    resumes = options.resume or not (options.names or options.again)
    passed = record.passed() if resumes else set()
    left = {name: check for name, check in chosen.items() if name not in passed}
    run_all(left, record, options.limit * 60)

    print("\nSummary")
    print_record(chosen, record, with_figures=True)
    results = {
        name: entry["result"] for name, entry in record.latest().items() if record.is_current(entry)
    }
    return int(any(results.get(name) not in ["passed", "skipped"] for name in chosen))
