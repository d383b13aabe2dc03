"""`estimate` and `explore`, against arithmetic on the model's shape and against the RTL."""

import json
import tomllib
from collections import defaultdict
from itertools import pairwise

import pytest

from harness import DATA, ROOT, as_json, assert_refused, dtrans

MEDIUM = ROOT / "bench/models/gpt2-medium"
LAYER_WEIGHTS, HEAD_WEIGHTS = 24 * 12 * 1024**2, 50257 * 1024


def lengths(prompt, new):
    return ["--prompt-tokens", prompt, "--new-tokens", new]


def estimate(prompt, new, *options):
    return as_json("estimate", MEDIUM, *lengths(prompt, new), *options)


def test_the_figures_follow_from_the_shape():
    found = estimate(32, 32)
    cycles = found["prefill_cycles"] + found["decode_cycles"]
    assert (found["source"], found["dtype"], found["clock_mhz"]) == ("model", "int8", 200)
    assert found["latency_ms"] == pytest.approx(cycles / 200_000)
    assert found["first_token_ms"] == pytest.approx(found["prefill_cycles"] / 200_000)
    assert 1 < found["memory_bytes"] / (32 * (LAYER_WEIGHTS + HEAD_WEIGHTS)) < 1.06
    # After the last layer's keys and values, only the last token goes on.
    needed = 32 * LAYER_WEIGHTS - 31 * 10 * 1024**2 + HEAD_WEIGHTS
    assert 1 < found["prefill"]["multiply_adds"] / needed < 1.01
    assert (found["prefill"]["bound"], found["decode"]["bound"]) == ("array", "memory")
    low, high = found["energy_mj_range"]
    assert (
        30 * found["latency_ms"] + 31.8e-9 * found["memory_bytes"] < low < found["energy_mj"] < high
    )


def test_a_core_that_waits_on_its_epilogue_is_bound_by_it(tmp_path):
    narrow = tmp_path / "narrow.toml"
    board = (ROOT / "hw/boards/u280.toml").read_text()
    narrow.write_text(board.replace("finish_width = 16", "finish_width = 2"))
    prefill = estimate(32, 2, "--hw", narrow)["prefill"]
    assert prefill["bound"] == "epilogue"
    assert prefill["epilogue_share"] > 0.9 > prefill["array_share"]
    assert "by the epilogue" in dtrans("estimate", MEDIUM, *lengths(32, 2), "--hw", narrow).stdout


def test_each_mechanism_is_worth_something():
    whole = estimate(32, 4)
    for mechanism in "fusion", "alternating", "overlap", "transform":
        off = estimate(32, 4, "--without", mechanism)
        assert max(off[key] / whole[key] for key in ["latency_ms", "memory_bytes"]) > 1.01, (
            mechanism
        )
    assert (
        "no simulation has checked"
        in dtrans("estimate", MEDIUM, *lengths(2, 2), "--without", "fusion").stdout
    )


def test_a_few_passes_stand_for_the_rest():
    quick, slow = (estimate(70, 20, *options) for options in [[], ["--exhaustive"]])
    assert (quick["sampled"], slow["sampled"]) == (True, False)
    for phase in "prefill_cycles", "decode_cycles":
        assert quick[phase] == pytest.approx(slow[phase], rel=0.003)


def test_requests_together_and_more_cards_raise_throughput():
    one = estimate(32, 128)
    assert (
        estimate(32, 128, "--together", 4)["decode_tokens_per_second"]
        >= 3.3 * one["decode_tokens_per_second"]
    )
    assert (
        3.6
        <= estimate(32, 128, "--cards", 4)["throughput_tokens_per_second"]
        / one["throughput_tokens_per_second"]
        <= 4
    )


def test_a_fleet_fails_at_llama_3s_rate():
    small, large = estimate(32, 128, "--cards", 4, "--fleet", 16384, "--fleet", 100_000)["fleets"]
    assert small["interruptions_per_day"] == pytest.approx(419 / 54)
    up = 54 * 86400
    assert small["effective_time_as_one_job"] == pytest.approx(
        up / (up + 419 * small["lost_seconds"])
    )
    assert (
        0.99
        < large["effective_time_as_one_job"]
        < small["effective_time_as_one_job"]
        < large["effective_time_as_replicas"]
    )


def test_run_on_the_cpu_says_what_the_rtl_then_counts(gpt2, tmp_path):
    command = ["run", gpt2.folder, "-p", "the other thing", "-n", 3, "--ignore-eos", "--hw", "ecp5"]
    cards, tracks = [], []
    for device in "cpu", "rtl":
        cards.append(
            as_json(*command, "--device", device, "--trace", tmp_path / "trace.json")["accelerator"]
        )
        events = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
        names = {it["tid"]: it["args"]["name"] for it in events if it["name"] == "thread_name"}
        spans = defaultdict(list)
        for it in events:
            if it["ph"] == "X":
                spans[names[it["tid"]]].append(it)
        # Perfetto drops a slice that overlaps another without nesting in it.
        for track in spans.values():
            assert all(
                one["ts"] + one["dur"] <= later["ts"] + 1e-6 for one, later in pairwise(track)
            )
        tracks.append({unit: [it["name"] for it in track] for unit, track in spans.items()})
    assert tracks[0] == tracks[1]
    assert "layer1.attend" in tracks[0]["softmax"]
    assert [card["source"] for card in cards] == ["model", "rtl"]
    for phase in "prefill_cycles", "decode_cycles":
        assert cards[0][phase] == pytest.approx(cards[1][phase], rel=0.01)
    assert "modelled on ecp5 at 75 MHz" in dtrans(*command).stderr.splitlines()[-1]


def test_what_cannot_run_is_refused_with_the_numbers():
    assert_refused(dtrans("estimate", MEDIUM, *lengths(1000, 26)), "1025 positions", "holds 1024")
    assert_refused(dtrans("estimate", MEDIUM, *lengths(0, 1)), "from 1", status=2)
    assert_refused(dtrans("estimate", MEDIUM, *lengths(1, 0)), "from 1", status=2)
    assert_refused(dtrans("estimate", MEDIUM, *lengths(1, 1), "--hw", "ecp5"), "1024", "768")
    large = ROOT / "bench/models/llama-2-7b"
    assert_refused(dtrans("estimate", large, *lengths(1, 1), "--hw", "kv260"), "MiB")


def test_explore_writes_the_core_that_it_chose(gpt2, tmp_path):
    work = [gpt2.folder, *lengths(24, 4)]
    found = as_json("explore", *work, "--hw", "kv260", "-o", tmp_path / "best.toml")
    costs = [(it["latency_ms"], it["area"], sum(it["energy_mj_range"])) for it in found["designs"]]
    for design, cost in zip(found["designs"], costs, strict=True):
        is_beaten = any(
            other != cost and all(a <= b for a, b in zip(other, cost, strict=True))
            for other in costs
        )
        assert design["on_front"] != is_beaten
    chosen = found["chosen"]
    assert chosen["latency_ms"] <= 1.01 * min(costs)[0]
    assert tomllib.loads((tmp_path / "best.toml").read_text())["core"]["lanes"] == chosen["lanes"]
    again = as_json("estimate", *work, "--hw", tmp_path / "best.toml")
    assert (again["latency_ms"], again["resources"], again["fits"]) == (
        chosen["latency_ms"],
        chosen["resources"],
        True,
    )


def test_a_hardware_file_of_version_1_still_opens(llama):
    workload = ["--prompt-tokens", 2, "--new-tokens", 2]
    result = as_json("estimate", llama.folder, *workload, "--hw", DATA / "stored/hardware1.toml")
    assert (result["hw"], result["clock_mhz"]) == ("kv260", 200)


def test_end_to_end_adds_the_hosts_costs_to_the_cores(gpt2, tmp_path):
    costs = {"transfer_us": 1000, "gb_per_second": 1e6, "register_us": 10}
    costs |= {"candidates_us": 0, "logit_ns": 0}
    table = "".join(f'{key} = {{ value = {it}, source = "a test" }}\n' for key, it in costs.items())
    (tmp_path / "hw.toml").write_text(
        f"{(ROOT / 'hw/boards/ecp5.toml').read_text()}[host]\n{table}"
    )
    lengths = ["--prompt-tokens", 3, "--new-tokens", 5]
    core = as_json("estimate", gpt2.folder, "--hw", tmp_path / "hw.toml", *lengths)
    whole = core["end_to_end"]
    # Only the prompt's program is sent.
    assert whole["transfers"] == 1
    assert whole["host_ms"] == pytest.approx(1 + whole["register_accesses"] / 100, rel=1e-4)
    assert whole["latency_ms"] == pytest.approx(core["latency_ms"] + whole["host_ms"])
    decode_ms = whole["latency_ms"] - whole["first_token_ms"]
    assert whole["decode_tokens_per_second"] == pytest.approx(4000 / decode_ms)
    # Meanwhile the board takes its static watt at most, and 75 fJ a cycle to clock each register.
    watts = 1 + 75e-15 * 75e6 * core["resources"]["ff"]
    assert whole["energy_mj_range"][1] == pytest.approx(
        core["energy_mj_range"][1] + watts * whole["host_ms"]
    )


def test_inspect_warns_of_a_model_that_xrt_cannot_allocate():
    model = ROOT / "bench/models/smollm3-3b"
    inspect = ["inspect", model, "--hw", "kv260", "--dtype", "int4", "--context", 1024]
    assert "XRT can allocate only 1400" in dtrans(*inspect).stderr
    assert "XRT" not in dtrans(*inspect, "--set", "memory.xrt_mib=3000").stderr
