"""Scores a local multiple-choice task twice: python lm_eval_task.py MODEL URL REPORT."""

import json
import sys
import tempfile
from pathlib import Path

import lm_eval

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Peru": "Lima", "Kenya": "Nairobi"}
CAPITALS |= {
    "Iceland": "Reykjavík",
    "Mongolia": "Ulaanbaatar",
    "Canada": "Ottawa",
    "Chad": "N'Djamena",
}
FORMS = ["The capital of {} is", "Q: Which city governs {}?\nA:", "We flew to {}, and landed in"]


def score(folder, model, arguments):
    task = {
        "task": "capitals",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": f"{folder}/task.jsonl"}, "cache_dir": folder},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "question",
        "doc_to_choice": "choices",
        "doc_to_target": "answer",
        "metric_list": [{"metric": "acc"}],
    }
    found = lm_eval.simple_evaluate(model, arguments, tasks=[task], device="cpu", log_samples=True)
    scores = [it for sample in found["samples"]["capitals"] for it in sample["filtered_resps"]]
    return {"scores": scores, "accuracy": found["results"]["capitals"]["acc,none"]}


def main(model, url, report):
    questions = [
        {"question": form.format(land), "choices": list(CAPITALS.values()), "answer": answer}
        for answer, land in enumerate(CAPITALS)
        for form in FORMS
    ]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "task.jsonl").write_text("\n".join(map(json.dumps, questions)))
        ours = score(folder, "local-completions", f"model={model},base_url={url}/v1/completions")
        theirs = score(folder, "hf", f"pretrained={model},dtype=float32")
    Path(report).write_text(json.dumps([ours, theirs]))


if __name__ == "__main__":
    main(*sys.argv[1:])
