"""`--device cuda` on a machine that cannot run it."""

import os

from harness import assert_refused, dtrans


def test_says_what_is_missing_before_it_reads_the_weights(gpt2):
    gpt2.weights.unlink()
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    for command in "run", "bench", "verify", "chat":
        result = dtrans(command, gpt2.folder, "--device", "cuda", env=hidden, input=b"")
        assert_refused(result)
        assert "NVIDIA driver" in result.stderr or "CUDA toolkit" in result.stderr


def test_help_says_that_it_has_not_run_on_a_gpu():
    assert "cuda has not yet run on a GPU" in dtrans("run", "--help").stdout
