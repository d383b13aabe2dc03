"""The slow checks of the core, in Verilator."""

import json
import os
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from running import GPT2, SMOLLM, dtrans, share_of_tests, unit_tests, verdict

from claims import estimate

PROMPT = "The quick brown fox jumps over the lazy dog. " * 4

# GPT-2 medium on u280.
LAYERS, WIDTH, VOCABULARY = 24, 1024, 50257
LAYER_WEIGHTS, HEAD_WEIGHTS = LAYERS * 12 * WIDTH**2, VOCABULARY * WIDTH
KV_BYTES = LAYERS * 2 * WIDTH
BYTES_A_CYCLE, MULTIPLY_ADDS_A_CYCLE, CYCLES_A_MS = 2048, 8192, 200_000


def all_pass(what, tests):
    failed = [test["name"] for test in tests if "failures" in test]
    return verdict(f"{what}, {len(tests)} tests {failed or ''}", bool(tests) and not failed)


def rtl_models():
    """GPT-2 and SmolLM2 on the RTL against the CPU, and the simulator's speed."""
    for model, hardware, prompt, count in [
        (GPT2, "u280", PROMPT, 8),
        (SMOLLM, "u280", PROMPT, 8),
        (GPT2, "ecp5", "Hello", 2),
        (SMOLLM, "ecp5", "Hello", 2),
    ]:
        command = ["run", model, "-p", prompt, "-n", count, "--ignore-eos"]
        digest = dtrans(*command, "--device", "rtl", "--hw", hardware)["logits_digest"]
        yield verdict(
            f"digests, {model} on {hardware}", digest == dtrans(*command)["logits_digest"]
        )

    start = time.monotonic()
    card = dtrans("run", GPT2, "--device", "rtl", "-p", "Hello", "-n", 8)["accelerator"]
    rate = (card["prefill_cycles"] + card["decode_cycles"]) / (time.monotonic() - start)
    yield "cycles simulated a second, with loading", f"{rate:.0f}", "20000", rate >= 20_000


def awkward_shapes(part, parts):
    tests = unit_tests(share_of_tests("Acceptance/AwkwardShapes*", part, parts))
    yield all_pass("awkward shapes", tests)


def large_shapes(part, parts):
    for test in unit_tests(share_of_tests("AcceptanceLarge*", part, parts)):
        yield verdict(test["name"], "failures" not in test)


def rtl_shapes():
    """Awkward and large shapes on every hardware file, against the CPU."""
    awkward = {f"awkward_{part}": awkward_shapes(part, 3) for part in [1, 2, 3]}
    return awkward | {f"large_{part}": large_shapes(part, 3) for part in [1, 2, 3]}


def recorded_cycles(tests):
    return {
        name: json.loads(value)
        for test in tests
        for name, value in test.items()
        if value and str(value).startswith('{"array"')
    }


def shares(causes, total):
    ordered = Counter(causes).most_common()
    return ", ".join(
        f"{cause} {count / total:.1%}" for cause, count in ordered if count * 2000 > total
    )


def generation_figures(cycles, position):
    step = cycles[f"decode_{position}"]
    total = step["total"]
    share = (LAYER_WEIGHTS + HEAD_WEIGHTS + (position + 1) * KV_BYTES) / BYTES_A_CYCLE / total
    figure = f"{share:.1%} in {total} cycles; memory: {shares(step['memory'], total)}"
    yield f"bandwidth at position {position}", figure, "90%", share >= 0.9
    waits = (step["memory"]["softmax"] + step["memory"]["norm"]) / total
    yield f"waiting for softmax and norm at {position}", f"{waits:.2%}", "under 2%", waits < 0.02


def prompt_figures(cycles, tokens):
    prefill = cycles[f"prefill_{tokens}"]
    total = prefill["total"]
    useful = tokens * LAYER_WEIGHTS + HEAD_WEIGHTS + tokens * (tokens + 1) // 2 * KV_BYTES
    # Of the last layer, all rows but one need only their keys and values.
    useful -= (tokens - 1) * (10 * WIDTH**2 + tokens * WIDTH)
    share = useful / MULTIPLY_ADDS_A_CYCLE / total
    figure = f"{share:.1%} in {total} cycles; array: {shares(prefill['array'], total)}"
    yield f"multiply-adds busy for {tokens} tokens", figure, "85%", share >= 0.85


def short_contexts():
    tests = unit_tests("AcceptanceMedium*-*.LongContext")
    yield all_pass("GPT-2 medium's logits", tests)
    cycles = recorded_cycles(tests)
    yield from generation_figures(cycles, 128)
    yield from prompt_figures(cycles, 128)
    whole, first = (cycles[name]["total"] / CYCLES_A_MS for name in ["whole", "first_token"])
    yield "[32:32]", f"{whole:.2f} ms, first token {first:.2f}", "at most 38 ms", whole <= 38


def long_context():
    tests = unit_tests("AcceptanceMedium.LongContext")
    yield all_pass("GPT-2 medium's logits", tests)
    cycles = recorded_cycles(tests)
    yield from generation_figures(cycles, 1000)
    yield from prompt_figures(cycles, 896)


def rtl_cycles():
    """GPT-2 medium's shape on u280. The long context is one run of a modelled 44 million cycles."""
    return {"short_contexts": short_contexts(), "long_context": long_context()}


def passes_all(what, tests):
    yield all_pass(what, unit_tests(tests))


def whole_qwen3():
    tests = unit_tests("AcceptanceQwen3*")
    yield all_pass("Qwen3-0.6B's logits", tests)
    options = ["--hw", "u55c", "--context", "1024", "--exhaustive", "--temp", "1", "--top-p", "0.9"]
    modelled = estimate((32, 2), *options, model="qwen3-0.6b")
    for phase, cycles in recorded_cycles(tests).items():
        counted, said = cycles["total"], modelled[f"{phase}_cycles"]
        figure = f"{counted}, modelled {said}"
        yield f"Qwen3-0.6B, {phase} cycles", figure, "0.5%", abs(said / counted - 1) <= 0.005


def rtl_families():
    """Every family on u55c: tiny models, two layers of each real shape, and all of Qwen3-0.6B."""
    return {
        "tiny": passes_all("tiny models", "Acceptance/Families*"),
        "mixed": passes_all("mixed features", "Acceptance/MixedFeatures*"),
        "real_shapes": passes_all("real shapes", "*AcceptanceRealShapes*"),
        "whole": whole_qwen3(),
    }


def rings():
    """Joined cores against the CPU: every family, mixed features, and cores of 1 and 28 lanes."""
    return {
        "families": passes_all("families", "AcceptanceOfFamilies/RingOfCards*"),
        "mixed": passes_all("mixed features", "Acceptance/RingOfAnyShape*"),
        "cores": passes_all("other cores", "AcceptanceOfCores/RingOfCards*"),
    }


def rtl_int4():
    """GPT-2 medium's shape on u280, in int4 beside int8."""
    tests = unit_tests("AcceptanceInt4*")
    yield all_pass("logits in both", tests)
    cycles = {name: figures["total"] for name, figures in recorded_cycles(tests).items()}
    gain = cycles["decode_int8"] / cycles["decode_int4"]
    yield "int4 generation at position 32", f"{gain:.3f} times int8: {cycles}", "1.5", gain >= 1.5


def rtl_mechanisms():
    """GPT-2 medium's shape on u280, with each mechanism off."""
    tests = unit_tests("AcceptanceMechanisms*")
    yield all_pass("logits without each mechanism", tests)
    for name, cycles in recorded_cycles(tests).items():
        yield f"cycles, {name}", cycles["total"], "none", True


def rtl_coverage():
    """Verilator's line coverage of hw/rtl, from the tests that run whole cores."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"DTRANS_COVERAGE": folder}
        # A process for each test: with coverage on, one process for all of them crashes.
        names = [f"Small/*/kv260_{seed}" for seed in range(6)]
        names += ["*Traces*/0", "*Traces*/1", "*IllegalInstruction*", "*MemoryError*", "*Silent*"]
        names += [f"Complete/Mixed*/complete_{seed}" for seed in range(2, 8)]
        names += [f"Complete/Families*/{it}" for it in ["gemma4_wide", "qwen3_5", "qwen3_moe"]]
        names += ["Complete/RingOfCards*/uneven_grouped_3", "CompleteRing.WaitsForCredits*"]
        names += [f"CompleteRingFaults.{it}" for it in ["NameACutLink", "NameALinkThatFlipsAnyBit"]]
        tests = [test for name in names for test in unit_tests(name, env=environment)]
        yield all_pass("with coverage", tests)
        hits = Counter()
        for file in Path(folder).iterdir():
            for point, count in re.findall(r"^C '(.*)' (\d+)$", file.read_text(), re.MULTILINE):
                keys = dict(field.split("\2") for field in point.split("\1")[1:])
                hits[keys["f"], int(keys["l"]), keys["n"], keys["o"]] += int(count)
    missed = sorted(f"{file}:{line}" for (file, line, *_), count in hits.items() if count == 0)
    share = 1 - len(missed) / len(hits)
    yield "line coverage", f"{share:.1%} of {len(hits)}; missed {missed}", "99%", share >= 0.99
