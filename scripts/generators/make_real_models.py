"""Writes tests/data/real: transformers' logits for three public models."""

from transformers import AutoTokenizer

from reference_logits import DATA, load, record

MODELS = ["openai-community/gpt2", "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
# Longer than two blocks of attention.
TEXT = """\
The ferry left the harbour at 6:45, twenty minutes late, with 312 passengers and a cargo of \
oranges. By noon the wind had turned, and the captain, who had crossed this strait for thirty \
years, took the longer route behind the islands.

"Will we be in time for the train?" asked a student from Zürich. Nobody knew. She opened her \
notebook and wrote:

    def arrival(speed, distance):
        return distance / speed

It gave 7.5 hours, which was wrong, because she had forgotten the current. The ferry reached the \
mainland at dusk, and the train, as it happened, was later still."""


def main() -> None:
    for name in MODELS:
        tokens = AutoTokenizer.from_pretrained(name).encode(TEXT)
        record(load(name), tokens, 401, DATA / "real" / f"{name.split('/')[1]}.safetensors")


if __name__ == "__main__":
    main()
