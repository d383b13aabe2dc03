"""The scripts of bench/, each of which holds its own figures to their targets."""

from running import REAL_MODELS, SKIPPED, WIKITEXT, outcome, passes

from harness import ROOT


def speed_of(model):
    met = passes(ROOT / "bench/run", "--model", model)
    yield f"speed beside llama.cpp, {model}", "see the tables above", "as in the tables", met


def speed():
    """Beside llama.cpp and CTranslate2."""
    return {name: speed_of(model) for name, model in REAL_MODELS.items()}


def sizes():
    """Small models' generation beside a large one's, and 16 requests together."""
    yield outcome("bench/sizes", passes(ROOT / "bench/sizes"))


def speculation():
    """Replies with speculation and without."""
    yield outcome("bench/speculation", passes(ROOT / "bench/speculation"))


def low_bits_of(model):
    command = [ROOT / "bench/low-bits", WIKITEXT, "--model", model]
    yield outcome(f"bench/low-bits, {model}", passes(*command)) if WIKITEXT.exists() else SKIPPED


def low_bits():
    """--bits beside llama.cpp's calibrated formats."""
    models = REAL_MODELS | {"smollm2_360m": "HuggingFaceTB/SmolLM2-360M-Instruct"}
    return {name: low_bits_of(model) for name, model in models.items()}
