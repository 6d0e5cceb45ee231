"""Embeds texts with all-MiniLM-L6-v2, on one thread of onnxruntime and one core.

Each line of the input is a JSON list of texts. The answer is 384 little-endian floats for each.
"""

# mypy: disable-error-code="import-not-found, import-untyped"

import argparse
import json
import os
import sys

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256


def start_busy_loop() -> None:
    """Starts a process that keeps this one's core busy for as long as this one lives."""
    parent = os.getpid()
    if os.fork() == 0:
        while os.getppid() == parent:
            pass
        os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("core", type=int, help="its place among the cores that may be used")
    parser.add_argument("--busy-loop", action="store_true", help="share the core with a busy loop")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[arguments.core]])
    if arguments.busy_loop:
        start_busy_loop()

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
    print("ready", flush=True)

    for line in sys.stdin:
        # A batch is padded to its longest text.
        texts, truncation = json.loads(line), Truncation(MOST_TOKENS)
        encoded = tokenizer.encode_batch(texts, padding=Padding(), truncation=truncation)
        ids = np.array([text.ids for text in encoded])
        mask = np.array([text.attention_mask for text in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = session.run(None, inputs)[0]
        means = (tokens * mask[:, :, None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)
        sys.stdout.buffer.write(means.astype("<f4").tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
