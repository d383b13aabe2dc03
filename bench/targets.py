"""What dtrans's speed is held to."""

from collections.abc import Callable, Iterator

# The median over the rounds of one dtype's figure, or of its ratio to another in the same round.
Median = Callable[..., float]
Verdict = tuple[str, str, bool]

PHASES = ["prompt", "generation"]


def verdicts(median: Median, dtype: str, is_gpt2: bool, is_held: bool) -> Iterator[Verdict]:
    """Each target, the figure reached, and whether that meets it."""
    ratio = {phase: median(f"{dtype} {phase}", f"{dtype} peer {phase}") for phase in PHASES}
    bandwidth = median(f"{dtype} bytes", f"{dtype} read_bytes")
    for phase in PHASES:
        yield f"{phase} ahead of llama.cpp", f"{ratio[phase]:.2f}", ratio[phase] > 1
    if is_held:
        return

    start = median(f"{dtype} start", f"{dtype} peer start")
    yield "first token no later than llama.cpp's", f"{start:.2f}", start <= 1
    raised = {"int4": (2.5, 2.0, 0.8)} | ({"int8": (4.0, 1.5, 0.9)} if is_gpt2 else {})
    if dtype in raised:
        prompt, generation, share = raised[dtype]
        yield (
            f"prompt {prompt} times llama.cpp",
            f"{ratio['prompt']:.2f}",
            ratio["prompt"] >= prompt,
        )
        yield (
            f"generation {generation} times llama.cpp, or {share:.0%} of the bandwidth",
            f"{ratio['generation']:.2f}, {bandwidth:.0%}",
            ratio["generation"] >= generation or bandwidth >= share,
        )
    if dtype == "int8":
        for phase in PHASES:
            lead = median(f"int8 {phase}", f"int8 ct2 {phase}")
            yield f"{phase} ahead of CTranslate2", f"{lead:.2f}", lead > 1
    if dtype in ["f16", "bf16"]:
        gain = median(f"{dtype} generation", "f32 generation")
        yield "generation 1.8 times f32", f"{gain:.2f}", gain >= 1.8
    if dtype == "f32":
        yield "generation at 90% of the bandwidth", f"{bandwidth:.0%}", bandwidth >= 0.9
