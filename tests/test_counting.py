from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.token_estimate import sources, ten_languages
from thinkcost.errors import InputError
from thinkcost.measuring.counting import COSTS, count_tokens, estimate_tokens


def slowly(text):
    if not text:
        return None if text is None else 0
    data = text.encode()
    hundredths = sum(
        cost
        for previous, current in zip(b"\0" + data, data, strict=False)
        for cost, before, byte in COSTS.values()
        if previous in before and current in byte
    )
    return max(1, (hundredths + 50) // 100)


@given(st.lists(st.none() | st.text("abj Z09.\\{\n\t\0éяіক中ệπ≤😀", max_size=40), max_size=8))
def test_the_estimate_adds_up_the_costs_of_each_text_alone(texts):
    estimates = estimate_tokens(pl.Series(texts, dtype=pl.String))
    assert estimates.dtype == pl.Int64
    assert estimates.to_list() == list(map(slowly, texts))


def test_the_estimate_is_near_real_counts_for_prose_and_mathematics(data):
    errors = {name: estimate_tokens(texts).sum() / tokens.sum() - 1 for name, (texts, tokens) in sources(data).items()}
    assert len(errors) == 9
    assert max(map(abs, errors.values())) < 0.10, errors


def test_the_estimate_is_near_real_counts_in_ten_languages(data):
    errors = {name: estimate_tokens(texts).sum() / total - 1 for name, (texts, total) in ten_languages(data).items()}
    assert len(errors) == 10
    assert max(map(abs, errors.values())) < 0.15, errors


@pytest.fixture
def folder(needs, tmp_path):
    """A tokenizer of whole words that, left to itself, adds a token, truncates and pads."""
    needs(find_spec("tokenizers"), "the tokenizers extra is not installed")
    from tokenizers import Padding, Tokenizer, Truncation, models, pre_tokenizers, processors

    tokenizer = Tokenizer(models.WordLevel({"?": 0, "<s>": 1}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing([{"ids": [1]}, {"seq": "A"}])
    tokenizer.truncation = Truncation(max_length=4)
    tokenizer.padding = Padding(length=4)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    return tmp_path


@pytest.mark.parametrize("name", ["", "tokenizer.json"])
def test_a_tokenizer_counts_the_text_alone_and_is_loaded_once(folder, name):
    texts = pl.Series(["one", None, "", "word " * 50])
    assert count_tokens(texts, str(folder / name)).to_list() == [1, None, 0, 50]
    (folder / "tokenizer.json").unlink()
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(count_tokens, [texts.tail(size) for size in range(3)], [str(folder / name)] * 3)
    assert [count.to_list() for count in counts] == [[], [50], [0, 50]]


@pytest.mark.parametrize("name", ["missing.json", "broken.json", "empty"])
def test_a_tokenizer_that_cannot_be_loaded_is_named(folder, name):
    (folder / "broken.json").write_text("{}")
    (folder / "empty").mkdir()
    with pytest.raises(InputError, match=f"cannot load the tokenizer '.*{name}': .+ Give --tokenizer"):
        count_tokens(pl.Series(["text"]), str(folder / name))
