"""The error of the token estimate on real traces with real counts, beside characters / 4.

    python -m benchmarks.token_estimate [DATA_FOLDER [DJANGO_FOLDER QWEN_TIKTOKEN O200K_TIKTOKEN]]

"Held out" refits the costs without the source and without the others that are named after its maker.
With Django's package folder and two vocabulary files, it also compares languages and tokenizers.
"""

import base64
import gettext
import json
import re
import sys
import time
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.grading import records
from thinkcost.measuring.counting import COSTS, cost_table, estimate_tokens, total_costs

FITTED = 4  # the other costs follow from how tokenizers cut text, or are fitted to other languages
# Servers of open models, which return all the text that they count.
OPEN_SERVERS = ["chat_compatible", "deepseek", "groq", "llamacpp", "ollama_openai_compat", "vllm"]
# How each tokenizer cuts text before it merges bytes.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SHORT, _LEAD, _SPACE = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)", r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
PATTERNS = [
    rf"{_SHORT}|{_LEAD}\p{{L}}+|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACE}",
    rf"{_LEAD}(?:{_UPPER}*{_LOWER}+|{_UPPER}+{_LOWER}*){_SHORT}?|\p{{N}}{{1,3}}"
    rf"| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACE}",
]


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


def ten_languages(data):
    """For each language, the generated texts without their echoed prompts, and their total by Qwen's tokenizer."""
    found = {}
    for language, truth in json.loads((data / "studies/ten-languages.json").read_bytes()).items():
        rows = records(data / "studies/ten-languages", f"{language}.jsonl.gz")
        texts = [row["output"].partition("<|im_start|>assistant\n")[2] for _, row in rows]
        found[language] = pl.Series(texts), truth["qwen_tokens"]
    return found


def translated_messages(django):
    """For each language with more than 40 of them, Django's messages that are whole sentences of plain text."""
    found = defaultdict(set)
    for path in django.glob("**/locale/*/LC_MESSAGES/*.mo"):
        with path.open("rb") as file:
            for english, text in gettext.GNUTranslations(file)._catalog.items():
                if isinstance(english, str) and len(english) > 30 and text != english and not re.search("[%{<]", text):
                    found[path.parts[-3]].add(text)
    kept = (name for name in sorted(found) if len(found[name]) > 40 and not name.startswith(("en", "es_")))
    return {name: pl.Series(sorted(found[name])) for name in kept}


def compare_tokenizers(data, django, *vocabularies):
    import tiktoken

    encoders = []
    for path, pattern in zip(vocabularies, PATTERNS, strict=True):
        lines = map(bytes.split, path.read_bytes().splitlines())
        ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
        encoders.append(tiktoken.Encoding(path.name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={}))
    traces = {f"{language} traces": texts for language, (texts, _) in ten_languages(data).items()}
    print("\n| text | estimate / Qwen | estimate / o200k |\n|---|---|---|")
    for name, texts in (traces | translated_messages(django)).items():
        counts = [sum(len(each.encode(unicodedata.normalize("NFC", text))) for text in texts) for each in encoders]
        print(f"| {name} |", " | ".join(f"{estimate_tokens(texts).sum() / count:.2f}" for count in counts), "|")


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


def main(data, *others):
    real = sources(data)
    samples = {name: (features(texts), tokens) for name, (texts, tokens) in real.items()}
    print("Error of the total / median error of one response\n")
    print("| source | responses | estimate | held out | characters / 4 |\n|---|---|---|---|---|")
    for name, (texts, tokens) in real.items():
        held_out = fit(sample for other, sample in samples.items() if other[:4] != name[:4])
        guesses = [estimate_tokens(texts), features(texts) @ held_out, texts.str.len_chars() / 4]
        errors = " | ".join(error(np.asarray(guess), tokens) for guess in guesses)
        print(f"| {name} | {len(tokens)} | {errors} |")
    print("\nFitted costs:", dict(zip(COSTS, (fit(samples.values())[:FITTED] * 100).round().tolist(), strict=False)))
    ratios = (
        f"{name} {estimate_tokens(texts).sum() / total:.2f}" for name, (texts, total) in ten_languages(data).items()
    )
    print("Estimate / truth:", ", ".join(ratios))
    start = time.process_time()
    for texts, _ in real.values():
        estimate_tokens(texts)
    megabytes = sum(texts.str.len_bytes().sum() for texts, _ in real.values()) / 1e6
    print(f"{megabytes / (time.process_time() - start):.0f} MB a second of processor time")
    if others:
        compare_tokenizers(data, *others)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:] or ["../shared/data"]))
