"""Times a chat model's replies with speculation and without, and models them on u55c.

Each reply comes from a process of its own, so no draft is helped by an earlier reply. A reply that
does not end by itself is a loop, and does not count. Exits with 1 if a target is missed.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from programs import BUILD, dtrans

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
DRAFT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TOKENS = 320
FEWEST_COPYING = 30
CARD_DRAFT = 3  # u55c has four token rows.
TARGETS = {"copying": (1.7, 1.5), "prose": (0.97, 0.97)}  # On the CPU, and on the card.


@dataclass
class Reply:
    fields: Any
    seconds: float

    @property
    def steps(self) -> int:
        """The first token comes from the prompt's pass, and EOS from a step of its own."""
        return len(self.fields["tokens"])


def reply(model: Path, prompt: str, *options: str) -> Reply:
    command = [f"{BUILD}/dtrans", "run", str(model), "-p", prompt, "-n", str(MOST_TOKENS)]
    result = subprocess.run(
        [*command, *options, "--json"], capture_output=True, text=True, check=True
    )
    fields = json.loads(result.stdout)
    (rate,) = re.findall(r"new tokens at ([\d.]+) a second", result.stderr)
    return Reply(fields, len(fields["tokens"]) / float(rate))


def card_seconds(model: Path, it: Reply) -> tuple[float, float]:
    """With the host: plain, and with the passes and the drafts that were measured.

    The lengths of the drafts are not known, so each token is charged as in the costliest length.
    """

    def seconds_a_pass(drafted: int) -> float:
        options = f"--hw u55c --prompt-tokens {len(it.fields['prompt_tokens']) + it.steps // 2}"
        options += " --new-tokens 17"
        if drafted > 0:
            options += f" --speculate lookup --acceptance 0 --draft-tokens {drafted}"
        estimate: Any = dtrans("estimate", model, *options.split())
        return float(1 / estimate["end_to_end"]["decode_tokens_per_second"])

    plain, counts = seconds_a_pass(0), it.fields["speculation"]
    costliest = max((seconds_a_pass(count) - plain) / count for count in range(1, CARD_DRAFT + 1))
    return it.steps * plain, counts["passes"] * plain + counts["drafted"] * costliest


def measure(model: Path, draft: Path, message: str) -> dict[str, float] | None:
    messages = model.with_name("messages.json")
    messages.write_text(json.dumps({"messages": [{"role": "user", "content": message}]}))
    prompt = str(dtrans("tokenize", model, "--messages", messages)["text"])
    plain = reply(model, prompt, "--speculate", "off")
    if plain.fields["stop_reason"] != "eos":
        return None
    lookup = reply(model, prompt, "--speculate", "lookup")
    short = reply(model, prompt, "--speculate", "lookup", "--draft-tokens", str(CARD_DRAFT))
    drafted = reply(model, prompt, "--speculate", str(draft))
    for it in lookup, short, drafted:
        if it.fields["logits_digest"] != plain.fields["logits_digest"]:
            sys.exit(f"speculation changed the reply to: {message}")
    card_plain, card_lookup = card_seconds(model, short)
    return {
        "tokens": plain.steps,
        "passes": lookup.fields["speculation"]["passes"],
        "plain": plain.seconds,
        "lookup": lookup.seconds,
        "model": drafted.seconds,
        "card plain": card_plain,
        "card lookup": card_lookup,
    }


def compare(model: Path, draft: Path, kind: str, prompts: list[str]) -> bool:
    counted = [it for prompt in prompts if (it := measure(model, draft, prompt.strip()))]
    total = {key: sum(it[key] for it in counted) for key in counted[0]}

    def cell(key: str, plain: str) -> str:
        return f"{total['tokens'] / total[key]:.0f} ({total[plain] / total[key]:.2f})"

    gains = total["plain"] / total["lookup"], total["card plain"] / total["card lookup"]
    met = all(gain >= least for gain, least in zip(gains, TARGETS[kind], strict=True))
    met = met and (kind != "copying" or len(counted) >= FEWEST_COPYING)
    print(
        f"| {kind} | {len(counted)} of {len(prompts)} | {total['tokens'] / total['passes']:.2f} "
        f"| {total['tokens'] / total['plain']:.0f} | {cell('lookup', 'plain')} "
        f"| {cell('model', 'plain')} | {total['tokens'] / total['card plain']:.0f} "
        f"| {cell('card lookup', 'card plain')} | {'met' if met else 'MISSED'} |",
        flush=True,
    )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/speculation", description=__doc__)
    parser.add_argument("--kind", choices=TARGETS, help="only these prompts")
    options = parser.parse_args()

    prompts = tomllib.loads(Path(__file__).with_name("speculation_prompts.toml").read_text())
    print(
        f"Greedy tokens a second for {MODEL} in int8, and times the plain rate. The CPU's are "
        f"measured, and the card's modelled.\nThe targets for lookup, on each, are {TARGETS}.\n\n"
        "| prompts | counted | tokens a pass | CPU | with lookup | with a draft model "
        "| `u55c` | with lookup | |\n|---|---|---|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        model, draft = Path(folder, "model"), Path(folder, "draft")
        dtrans("compile", MODEL, "--context", "1024", "-o", model)
        dtrans("compile", DRAFT_MODEL, "--context", "1024", "--dtype", "int4", "-o", draft)
        kinds = [options.kind] if options.kind else TARGETS
        met = [compare(model, draft, kind, prompts[kind]) for kind in kinds]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
