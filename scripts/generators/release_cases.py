"""The commands whose results are pinned. Each function fills one file of tests/data/release."""

from collections.abc import Iterator

from release_build import DATA, Case
from release_files import COMPILED, DIAGNOSED, JOURNALS, batch_command

TOKENIZER = "--tokenizer tokenizers/gpt2/tokenizer.json"
GPT2 = f"models/gpt2 {TOKENIZER}"
LLAMA = f"models/llama {TOKENIZER}"
# It passes position 64, where a new block of attention starts, and its continuation passes 128.
PROMPT = "-f release/prompt.txt"
SAMPLINGS = [
    "",
    " --temp 0.9 --seed 1",
    " --temp 1.2 --top-k 8 --seed 2",
    " --temp 0.8 --top-p 0.7 --seed 3",
]
INTEGERS = ["--dtype int8", "--dtype int4"]
# Float sums depend on the instruction set, except in the scalar specification.
FLOATS = [f"--dtype {dtype} --kernels reference" for dtype in ["f16", "bf16", "f32"]]

GENERATED = ("logits_digest", "tokens", "text", "stop_reason")
TIMED = ("seconds", "effective_time", "prefill_tokens_per_second", "decode_tokens_per_second")
# What depends on the machine, and words for people, which may be improved.
UNPINNED = (*TIMED, "kernels", "threads", "description", "error")
# These models are refitted whenever the RTL is synthesised again.
FITTED = ("resources", "energy_mj", "energy_mj_range")


def batch(model: str, options: str = "") -> Case:
    return Case(f"{batch_command(model)} {options}".strip(), loose=UNPINNED, writes="results.jsonl")


def chat(model: str, options: str, messages: str) -> Case:
    return Case(f"chat {model} {options}", loose=(*UNPINNED, "accelerator"), stdin=messages)


def logits() -> Iterator[Case]:
    folders = [f"models/{it.name} {TOKENIZER}" for it in sorted((DATA / "models").iterdir())]
    files = [f"gguf/{name}.gguf" for name in ["gpt2", "llama", "llama3_sharded", "llama_biased"]]
    for model in folders + files:
        for dtype in INTEGERS:
            for sampling in SAMPLINGS:
                yield Case(f"run {model} {dtype} {PROMPT} -n 24{sampling}", GENERATED)
            yield Case(f"perplexity {model} {dtype} -f release/long_prompt.txt")
        for dtype in FLOATS:
            yield Case(f"run {model} {dtype} {PROMPT} -n 4", GENERATED)
    for model in GPT2, LLAMA:
        yield Case(f"run {model} {PROMPT} -n 999 --ignore-eos", GENERATED)
        yield Case(f"run {model} -p '' -n 999 --temp 9 --seed 4", GENERATED)
        yield Case(f"run {model} {PROMPT} -n 24 --cards 2", GENERATED)
        yield Case(f"perplexity {model} {FLOATS[-1]} -f release/long_prompt.txt --window 70")
        for dtype in INTEGERS:
            yield batch(model, dtype)
    for model, kind in ("gpt2", "chatml"), ("llama", "llama3"):
        for dtype in INTEGERS:
            yield chat(
                f"models/{model} --tokenizer chats/{kind}/tokenizer.json --template {kind}",
                f"{dtype} --system 'Be brief.' -n 8 --temp 0.9 --seed 5",
                "the other thing\nand then\n/clear\nthe other thing\n",
            )


def real_models() -> Iterator[Case]:
    prompt = "-f release/long_prompt.txt"
    smollm = "HuggingFaceTB/SmolLM2-135M-Instruct"
    for model in "openai-community/gpt2", smollm:
        for dtype in INTEGERS:
            for sampling in SAMPLINGS:
                yield Case(f"run {model} {dtype} {prompt} -n 24{sampling}", GENERATED)
            yield Case(f"perplexity {model} {dtype} {prompt}")
            yield batch(model, dtype)
            for workload in "32 --new-tokens 32", "200 --new-tokens 8 --together 4 --cards 2":
                yield Case(f"estimate {model} {dtype} --prompt-tokens {workload}", loose=FITTED)
        for dtype in FLOATS:
            yield Case(f"run {model} {dtype} -p 'Hello, my dog' -n 2", GENERATED)
    for dtype in INTEGERS:
        yield chat(smollm, f"{dtype} -n 16 --temp 0.7 --seed 5", "Name a river.\nAnd a lake?\n")


def cycles() -> Iterator[Case]:
    def estimate(model: str, options: str) -> Case:
        command = f"estimate {model} --prompt-tokens 70 --new-tokens 9 {options}"
        return Case(command, loose=FITTED)

    for model in "models/gpt2", "models/llama":
        for board in "u280", "u55c", "kv260", "ecp5", "hardware/deep.toml", "hardware/flat.toml":
            for dtype in INTEGERS:
                yield estimate(model, f"--hw {board} {dtype}")
    for model in "gpt2_rescaled", "llama3_sharded", "llama_biased", "qwen2":
        yield estimate(f"models/{model}", "--exhaustive")
    for model in "release/configs/gpt2_medium", "release/configs/smollm2_135m":
        for options in "--dtype int8", "--dtype int4", "--together 4", "--cards 3", "--hw kv260":
            yield estimate(model, options)
        for mechanism in "alternating", "overlap", "transform", "fusion":
            yield estimate(model, f"--without {mechanism}")
    for folder in sorted((DATA / "models").iterdir()):
        for dtype in "int8", "int4", "f16":
            command = f"inspect models/{folder.name} --dtype {dtype} --operations"
            yield Case(command, loose=UNPINNED)


def simulation() -> Iterator[Case]:
    card = "--device rtl --hw ecp5"
    for model in GPT2, LLAMA:
        for options in (
            f"--dtype int8 {PROMPT}",
            "--dtype int4 -p 'the other thing'",
            "--cards 2 -p 'the other thing'",
        ):
            yield Case(f"run {model} {card} {options} -n 3", (*GENERATED, "device", "accelerator"))
    yield Case(f"verify {GPT2} {card} -n 2")


def stored() -> Iterator[Case]:
    for name in ["version1", *COMPILED]:
        kernels = "" if "_int" in name or name == "version1" else " --kernels reference"
        command = f"run stored/{name}.dtrans -f release/prompt.txt -n 12 --ignore-eos{kernels}"
        yield Case(command, (*GENERATED, "prompt_tokens", "dtype"))
        yield Case(f"inspect stored/{name}.dtrans --operations", loose=UNPINNED)
    yield chat("stored/llama_chat_int4.dtrans", "-n 4 --seed 1", "the\nother\n")
    for name, model in JOURNALS.items():
        command = batch_command(model)
        yield Case(command, loose=UNPINNED, copy=f"stored/{name}", writes="results.jsonl")
    yield Case(
        "diagnose $OUT/results.jsonl --trace $OUT/flight.json",
        copy=f"stored/{DIAGNOSED}",
        writes="flight.json",
    )
    workload = "--prompt-tokens 9 --new-tokens 3"
    yield Case(f"estimate models/llama {workload} --hw stored/hardware1.toml", loose=FITTED)


def fields() -> Iterator[Case]:
    """Every field of the commands that the other files pin only in part, or not at all."""
    workload = "models/gpt2 --prompt-tokens 2 --new-tokens 2 --hw ecp5"
    yield Case(f"run {LLAMA} -p the -n 2 --temp 1 --seed 1", loose=UNPINNED)
    yield Case(f"tokenize {GPT2} -f release/long_prompt.txt")
    yield Case("bench models/llama --prompt-tokens 8 --new-tokens 4 --repeats 1", loose=UNPINNED)
    yield Case(f"compile {GPT2} -o $OUT/model.dtrans", loose=("bytes",))
    yield Case(f"verify {LLAMA} --device cpu")
    for model in "gpt2", "llama":
        command = f"inspect models/{model} --dtype int8 --hw kv260 --instructions"
        yield Case(f"{command} --prompt-tokens 5", loose=("text",))
    yield Case(f"estimate {workload} --trace $OUT/trace.json", loose=FITTED, writes="trace.json")
    yield Case(f"estimate {workload} --fleet 64", loose=(*FITTED, "fleets"))
    yield Case(f"explore {workload}", loose=("chosen", "designs"))
    yield Case("export --hw kv260 -o $OUT/core", loose=("folder", "readme"))


def synthesis() -> Iterator[Case]:
    counts = ("lut", "ff", "dsp", "bram", "uram", "memory_lut", "deepest_path", "largest_fan_out")
    yield Case("synth --hw ecp5 --unit skid_buffer", loose=(*counts, "tool", "command"))
