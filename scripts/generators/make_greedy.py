"""Writes tests/data/real/greedy.json: what transformers writes in f32, for the newer families."""

import json

import torch
from transformers import AutoTokenizer, GenerationConfig

from reference_logits import DATA, load

MODELS = ["EleutherAI/pythia-160m", "ibm-granite/granite-4.0-350m", "HuggingFaceTB/SmolLM3-3B"]
PROMPT = "The ferry left the harbour at 6:45, twenty minutes late, with 312 passengers and"
NEW_TOKENS = 64


def greedy_tokens(name: str) -> list[int]:
    ids = torch.tensor([AutoTokenizer.from_pretrained(name).encode(PROMPT)])
    model = load(name)
    model.generation_config = GenerationConfig(do_sample=False, max_new_tokens=NEW_TOKENS)
    return list(model.generate(ids)[0, ids.shape[1] :].tolist())


def main() -> None:
    found = {name: {"prompt": PROMPT, "tokens": greedy_tokens(name)} for name in MODELS}
    (DATA / "real/greedy.json").write_text(json.dumps(found) + "\n")


if __name__ == "__main__":
    main()
