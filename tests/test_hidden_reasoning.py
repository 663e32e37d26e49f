import pytest
from simulated import prose, report

import thinkcost
from thinkcost.measuring import text_tokens
from thinkcost.vocabulary import reasoning_style


def replies(words, start="", **shared):
    return [
        {"item": n, "answer": f"{start}{prose(words + n % 5, n)}", "correct": n % 4 > 0} | shared for n in range(40)
    ]


def some_empty(rows):
    return [row if row["correct"] else row | {"answer": ""} for row in rows]


@pytest.fixture
def word_tokenizer(monkeypatch):
    monkeypatch.setattr(text_tokens, "count_tokens", lambda texts, _: texts.str.count_matches(r"\S+").cast(int))
    return "words"


@pytest.mark.parametrize(
    ("rows", "evidence"),
    [
        (replies(300, reasoning_hidden=True), "log"),
        (replies(300, model="o3-mini"), "model"),
        (replies(300, model="gemini-2.5-pro", trace="A summary."), "model"),
        (replies(300, model="deepseek-r1"), "model"),
        (replies(20, model="Qwen3-8B"), "model"),
        (replies(20, thinking_budget=4000), "model"),
        (some_empty(replies(30)), "empty_replies"),
        (replies(1), "short_replies"),
    ],
)
@pytest.mark.parametrize("tokenized", [False, True])
def test_text_without_the_reasoning_gives_no_tokens_and_no_cap(rows, evidence, tokenized, word_tokenizer):
    table = thinkcost.load(rows, tokenizer=word_tokenizer if tokenized else None)
    assert set(table["hidden_evidence"]) == {evidence}
    result = thinkcost.analyze(table).to_dict()
    [run] = result["runs"]
    assert run["total_tokens"] is run["mean_tokens"] is run["tokens_per_correct"] is run["lengths"] is None
    assert run["accuracy"]["value"] == 0.75 and run["completion"]["value"] >= 0.75
    assert any(note.startswith("No token figures") and "reasoning" in note for note in result["notes"])
    [budget] = thinkcost.budget(table).to_dict()["runs"]
    assert (budget["recommended_cap"], budget["caps"]) == (None, [])


@pytest.mark.parametrize(
    "rows",
    [
        replies(30),
        replies(30, model="gpt-4o"),
        replies(300, model="Qwen3-8B"),
        replies(300, "Okay, so ", model="deepseek-r1"),
        replies(3, "<think>I add them.</think>", model="deepseek-r1"),
        replies(1, model="deepseek-r1", trace=prose(200)),
        replies(1, model="o3", tokens=900),
        some_empty(replies(300)),
    ],
)
def test_other_texts_keep_their_tokens(rows):
    assert report(rows)["total_tokens"] > 0


def test_cut_responses_do_not_stand_in_for_a_hidden_run():
    rows = replies(30, model="o3", max_tokens=4000, finish_reason="stop")
    run = report([row if row["correct"] else row | {"finish_reason": "length"} for row in rows])
    assert (run["total_tokens"], run["completion"]["value"]) == (None, 0.75)
    assert "no cap can be advised" in run["findings"][0]["remedy"]


def test_a_hidden_run_is_not_ranked_or_compared_by_tokens():
    rows = replies(20, model="o3") + replies(200, model="llama-3") + replies(300, model="gpt-4o")
    [ranking] = thinkcost.analyze(rows).to_dict()["rankings"]
    assert (ranking["best"], ranking["runs"]) == (None, ["llama-3", "gpt-4o"])
    assert (
        "Not ranked, as there are no token figures: o3 (75% accurate)"
        in thinkcost.analyze(rows).to_dict()["headlines"][1]
    )
    comparisons = thinkcost.compare(rows, "o3").to_dict()["comparisons"]
    assert [each["token_ratio"] for each in comparisons] == [None, None]
    assert "No token figures" in thinkcost.analyze(rows).render("html")


@pytest.mark.parametrize(
    ("style", "models"),
    [
        ("hidden", "o1 openai/o4-mini-high gpt-5.2 google/gemini-2.5-flash grok-4 claude-sonnet-4:thinking"),
        ("always", "deepseek-r1:1.5b deepseek-reasoner QwQ-32B gpt-oss-20b Qwen3-4B-Thinking-2507"),
        ("optional", "qwen3:8b GLM-4.6"),
        (None, "gpt-4o gpt-5-chat-latest gemini-2.0-flash grok-4-fast-non-reasoning Qwen3-4B-Instruct-2507"),
        (None, "Qwen2.5-3B Qwen-32B claude-sonnet-4 Marco-o1 llama-3 qwen3-no-think"),
    ],
)
def test_how_a_model_reasons_by_its_name(style, models):
    assert {model: reasoning_style(model) for model in models.split()} == dict.fromkeys(models.split(), style)


THOUGHT, REPLY = prose(300), prose(100, 1)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"answer": f"<think>{THOUGHT}</think>{REPLY}", "tokens": 400}, (300, True)),
        ({"trace": THOUGHT, "answer": REPLY, "tokens": 400, "reasoning_tokens": 0}, (300, True)),
        ({"trace": THOUGHT, "answer": REPLY, "tokens": 400, "reasoning_tokens": 350}, (350, False)),
        ({"trace": THOUGHT, "answer": REPLY, "tokens": 4000}, (None, None)),  # only a summary
        ({"answer": REPLY, "tokens": 100}, (None, None)),
    ],
)
def test_a_logged_count_is_split_between_reasoning_and_reply(row, expected):
    tokens, estimated = thinkcost.load([row])["reasoning_tokens", "reasoning_estimated"].row(0)
    assert (tokens and 50 * round(tokens / 50), estimated) == expected


def test_inline_reasoning_is_estimated_or_counted(word_tokenizer):
    rows, columns = [{"answer": f"<think>{THOUGHT}</think>{REPLY}"}], ("tokens", "reasoning_tokens")
    estimated = thinkcost.load(rows).row(0, named=True)
    assert estimated["reasoning_tokens"] == pytest.approx(0.75 * estimated["tokens"], rel=0.03)
    assert estimated["reasoning_estimated"]
    assert thinkcost.load(rows, tokenizer=word_tokenizer)[*columns, "reasoning_estimated"].row(0) == (400, 300, False)
