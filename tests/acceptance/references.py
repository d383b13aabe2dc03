"""Real models and large texts, against transformers, `tokenizers` and the scalar specification."""

import json
import random
from pathlib import Path

from huggingface_hub import hf_hub_download
from running import GPT2, SKIPPED, SMOLLM, WIKITEXT, dtrans, passes, unit_tests, verdict
from tokenizers import Tokenizer

from harness import BUILD, DATA
from random_text import random_text


def logits():
    """f32 against transformers."""
    for test in unit_tests("Acceptance/*F32Logits*"):
        yield (
            f"largest logit error, {json.loads(test['value_param'])}",
            test.get("largest_error"),
            "under 0.001",
            "failures" not in test,
        )


def exact():
    """int8 on every instruction set, thread count and cut, against the scalar specification."""
    for test in unit_tests("Acceptance/*Int8Is*"):
        yield verdict(f"digests, {json.loads(test['value_param'])}", "failures" not in test)


def tokenizers():
    """Large texts, against the `tokenizers` package."""
    every_character = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    texts = {
        "random Unicode": "." + random_text(random.Random(2), 300_000),
        "every character": "".join(f"a{c}1{c} {c}" for c in every_character),
    }
    if WIKITEXT.exists():
        texts["WikiText"] = WIKITEXT.read_bytes().decode()
    else:
        yield SKIPPED
    files = {model: hf_hub_download(model, "tokenizer.json") for model in [GPT2, SMOLLM]}
    files |= {
        str(path.parent): str(path) for path in sorted(DATA.glob("tokenizers/*/tokenizer.json"))
    }
    for model, file in files.items():
        peer = Tokenizer.from_file(file)
        for name, text in texts.items():
            is_sampled = Path(model).name in ["gpt2", Path(SMOLLM).name, "llama3"]
            if name == "every character" and not is_sampled:
                continue
            ours = dtrans("tokenize", model, "-f", "-", "--verbatim", input=text.encode())["tokens"]
            yield verdict(
                f"{name}, {model.removeprefix(f'{DATA}/')}", ours == peer.encode(text).ids
            )


def emulated_gpu():
    """The cuda device on a hundred shapes and a layer of real size, in the emulator."""
    tests = BUILD / "tests/devices/cuda/emulated_gpu_tests"
    yield verdict("logits", passes(tests, "--gtest_filter=Acceptance*", "--gtest_brief=1"))
