"""A real embedding model as a screener: all-MiniLM-L6-v2, run by onnxruntime."""

from functools import cache

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"  # The ONNX export of sentence-transformers' model.
TOKENS = 96
PROMPT = "{job}\n{text}"


@cache
def _loaded():
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=TOKENS), Padding()
    return tokenizer.compile(), onnxruntime.InferenceSession(
        hf_hub_download(MODEL, "onnx/model.onnx")
    )


def embed(texts):
    tokenizer, session = _loaded()
    encoded = tokenizer.encode_batch(list(texts))
    ids, mask = (np.array([getattr(e, key) for e in encoded]) for key in ("ids", "attention_mask"))
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    pooled = (session.run(None, inputs)[0] * mask[..., None]).sum(1)
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def score(texts):
    """Each text is a job's title and then a résumé, whose cosine is the score."""
    jobs, resumes = zip(*(text.split("\n", 1) for text in texts), strict=True)
    return (embed(jobs) * embed(resumes)).sum(1)
