"""Remove a prompt that the log repeats at the start of the reply. The model did not generate it."""

import re

import polars as pl

from thinkcost.measuring.counting import estimate_tokens

_SHORTEST_PROMPT = 20  # bytes; a reply can begin with a shorter prompt by chance
# How chat templates begin. The last form is a template that was decoded without its special tokens.
_TEMPLATE = (
    r"^\s*(?:<\|begin_of_text\|>|<｜begin▁of▁sentence｜>|<｜User｜>|(?:<s>|<bos>)?\s*(?:\[INST\]|<start_of_turn>user"
    r"|<\|(?:im_start|start|start_header_id)\|>(?:system|user)|<\|(?:system|user)\|>)|(?:system|user)\n)"
)
_MODEL_TURN = re.compile(
    r"<\|im_start\|>assistant(?:<\|im_sep\|>)?|<\|start\|>assistant|assistant<\|end_header_id\|>|<｜Assistant｜>"
    r"|\[/INST\]|<\|assistant\|>|<start_of_turn>model|(?<![ |>])(?:assistant|model)\n"
)


def without_echoed_prompts(batch: pl.DataFrame) -> pl.DataFrame:
    for name in ("answer", "trace") if batch["answer"].has_nulls() else ("answer",):
        text, prompt = pl.col(name), pl.col("prompt")
        # A reply beside a separate trace came from a chat server, and those do not echo.
        is_only_text = pl.col("trace" if name == "answer" else "answer").is_null()
        # Reasoning often begins with the question, so in a trace only a template shows an echo.
        plain = text.str.starts_with(prompt) & (prompt.str.len_bytes() >= _SHORTEST_PROMPT) & (name == "answer")
        rows = batch.select(is_only_text & (plain | text.str.contains(_TEMPLATE))).to_series().arg_true()
        if not rows.is_empty():
            generated = _generated(batch.select("prompt", "tokens", text=text)[rows])
            batch = batch.with_columns(batch[name].scatter(rows, generated))
    return batch


def _generated(echoes: pl.DataFrame) -> pl.Series:
    whole, tokens = echoes["text"], echoes["tokens"]
    rest = pl.Series([_after_prompt(text, prompt) for text, prompt in echoes["text", "prompt"].iter_rows()])
    if not tokens.count():
        return rest
    # If the logged count fits the whole text better, the model itself wrote the question again.
    restated = (estimate_tokens(whole) + estimate_tokens(rest) < 2 * tokens) & ~whole.str.contains(_TEMPLATE)
    return whole.zip_with(restated.fill_null(False), rest)


def _after_prompt(text: str, prompt: str | None) -> str:
    if prompt and text.startswith(prompt):
        return text[len(prompt) :].lstrip()
    # Worked examples in a prompt have model turns too, and a model that does not stop invents more turns.
    place = text.find(prompt) if prompt else -1
    if prompt and place >= 0 and (turn := _MODEL_TURN.search(text, place + len(prompt))):
        return text[turn.end() :].lstrip()
    return text[max((turn.end() for turn in _MODEL_TURN.finditer(text)), default=0) :].lstrip()
