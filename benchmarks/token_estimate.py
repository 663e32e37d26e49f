"""The error of the token estimate on real traces with real counts, beside characters / 4.

    python -m benchmarks.token_estimate [DATA_FOLDER]

"Held out" refits the costs without the source and without the others that are named after its maker.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.grading import records
from thinkcost.measure.counting import COSTS, cost_table, estimate_tokens, total_costs

FITTED = 4  # the other costs follow from how tokenizers cut text, or are of what these traces hardly hold
# Servers of open models, which return all the text that they count.
OPEN_SERVERS = ["chat_compatible", "deepseek", "groq", "llamacpp", "ollama_openai_compat", "vllm"]


def sources(data):
    """For each source, the whole texts and the token counts that their provider reported."""
    found = defaultdict(list)
    for _, row in records(data / "studies", "lineage*/*.jsonl.gz"):
        if not row["model"].startswith("o3"):  # its reasoning is hidden
            text = (row["trace"] or "") + (row["answer"] or "")
            found[f"{row['model'].partition('@')[0]} logic"].append((text, row["output_tokens"]))
    for _, row in records(data / "harness/evalscope", "*/predictions/*/*.jsonl"):
        content = row["model_output"]["choices"][0]["message"]["content"]
        parts = [content] if isinstance(content, str) else [part[part["type"]] for part in content]
        found[f"{row['model']} maths"].append(("".join(parts), row["model_output"]["usage"]["output_tokens"]))
    for server in OPEN_SERVERS:
        for _, row in records(data / "providers", f"{server}.jsonl"):
            message = row["choices"][0].get("message", {}) if len(row.get("choices", [])) == 1 else {}
            trace = message.get("reasoning_content") or message.get("reasoning") or ""
            text = trace + str(message.get("content") or "")
            tokens = (row.get("usage") or {}).get("completion_tokens") or 0
            # Beyond 10 characters a token, the provider's count has left the reasoning out.
            if 300 < len(text) < 10 * tokens and not message.get("tool_calls"):
                found["various open models, chat"].append((text, tokens))
    return {
        name: (pl.Series([text for text, _ in rows]), np.array([count for _, count in rows]))
        for name, rows in found.items()
    }


def features(texts):
    return np.column_stack([total_costs(texts, cost_table([(1, *cost[1:])])) for cost in COSTS.values()])


def fit(samples):
    """Least squares on relative error, each source weighing the same."""
    costs = np.array([cost[0] / 100 for cost in COSTS.values()])
    left, right = [], []
    for counted, tokens in samples:
        weights = 1 / tokens / len(tokens) ** 0.5
        left.append(counted[:, :FITTED] * weights[:, None])
        right.append((tokens - counted[:, FITTED:] @ costs[FITTED:]) * weights)
    costs[:FITTED] = np.linalg.lstsq(np.vstack(left), np.hstack(right))[0]
    return costs


def error(estimates, tokens):
    return f"{estimates.sum() / tokens.sum() - 1:+.1%} / {np.median(abs(estimates / tokens - 1)):.1%}"


def main(data):
    real = sources(data)
    samples = {name: (features(texts), tokens) for name, (texts, tokens) in real.items()}
    print("Error of the total / median error of one response\n")
    print("| source | responses | estimate | held out | characters / 4 |\n|---|---|---|---|---|")
    for name, (texts, tokens) in real.items():
        held_out = fit(sample for other, sample in samples.items() if other[:4] != name[:4])
        guesses = [estimate_tokens(texts), features(texts) @ held_out, texts.str.len_chars() / 4]
        errors = " | ".join(error(np.asarray(guess), tokens) for guess in guesses)
        print(f"| {name} | {len(tokens)} | {errors} |")
    print("\nFitted costs:", dict(zip(COSTS, (fit(samples.values()) * 100).round().tolist(), strict=True)))
    start = time.process_time()
    for texts, _ in real.values():
        estimate_tokens(texts)
    megabytes = sum(texts.str.len_bytes().sum() for texts, _ in real.values()) / 1e6
    print(f"{megabytes / (time.process_time() - start):.0f} MB a second of processor time")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data"))
