"""The blocks of docs/recipes.md, run on the real libraries. TRL is in the environment that .ci/model-server builds."""

import copy
import json
import math
import os
import re
import subprocess
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[1]
ONE_RESPONSE, TRL, INSPECT, DISTILLATION = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL
)

PROMPT = "How many pens are in 12 boxes of 14?"
WORK = "There are 12 boxes with 14 pens in each, so I multiply twelve by fourteen. "
CHECK = "Let me check by adding ten boxes and then two more. That agrees with what I had before. "
LOOP = "Wait, let me think about the boxes again. " * 60
RIGHT, WRONG = "The answer is 168. ", "The answer is 170. "

# Each has its trace, its reply and its tokens, under a cap of 4096.
COMPLETIONS = {
    "brief": (WORK + RIGHT, RIGHT, 40),
    "checks": (WORK + RIGHT + CHECK, RIGHT, 60),
    "answers on the last line": (WORK + CHECK + RIGHT, RIGHT, 60),
    "answers only in the reply": (WORK + CHECK, RIGHT, 60),
    "checks in the reply": (WORK + RIGHT, CHECK + RIGHT, 60),
    "long": (WORK + RIGHT, RIGHT, 600),
    "loops": (WORK + LOOP + RIGHT, RIGHT, 600),
    "loops almost to the cap": (WORK + LOOP * 7, RIGHT, 4095),
    "wrong": (WORK + CHECK, WRONG, 60),
    "wrong at once": ("", WRONG, 6),
    "gives up": ("", "I cannot solve this.", 6),
    "empty": ("", "", 1),
    "hedges": (WORK, "The answer is 168 or 170.", 40),
    "unreadable": (WORK, "Take 168 with 170 and 172.", 40),
    "right only in the trace": (WORK + RIGHT, WRONG, 40),
    "cut": (WORK + RIGHT, RIGHT, 4096),
}

# Follows the recipe, in TRL's environment. The model's words are whole sentences, so random weights are often right.
TRAINING = """
import json, sys
import datasets, tokenizers, transformers

batches = json.load(sys.stdin)
seen = {"rewards": [thrifty_reward(**batch, log_extra=lambda *_: None) for batch in batches], "logs": [], "moved": []}

words = ["<eos>", "<unk>", "The answer is 168.", "The answer is 170."]
vocabulary = tokenizers.models.WordLevel({word: at for at, word in enumerate(words)}, unk_token="<unk>")
tokenizer = transformers.PreTrainedTokenizerFast(
    tokenizer_object=tokenizers.Tokenizer(vocabulary), eos_token="<eos>", pad_token="<eos>", unk_token="<unk>"
)
tokenizer.chat_template = "{% for message in messages %}{{ message.content }}{% endfor %}"
tokenizer.save_pretrained("tiny")
transformers.set_seed(0)
sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
start = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=4, bos_token_id=0, eos_token_id=0, **sizes))
start.save_pretrained("tiny")

MAX_TOKENS = 8
for prompt in "How many?", [{"role": "user", "content": "How many?"}]:
    trainer = make_trainer(
        "tiny",
        datasets.Dataset.from_list([{"prompt": prompt, "gold": "168"}] * 4),
        max_steps=2,
        per_device_train_batch_size=32,
        learning_rate=0.01,
        logging_steps=1,
        log_completions=True,
        output_dir=f"trained-{len(seen['logs'])}",
        save_strategy="no",
        report_to="none",
        use_cpu=True,
        bf16=False,
    )
    trainer.train()
    seen["logs"].append(trainer.state.log_history[:2])
    seen["moved"].append(not trainer.model.lm_head.weight.equal(start.lm_head.weight))
with open("seen.json", "w") as file:
    json.dump(seen, file)
"""


def defined_by(block):
    names = {"__name__": "recipe"}
    exec(block, names)
    return names


def test_one_response():
    defined_by(ONE_RESPONSE)


def batches():
    """The completions in each form that TRL gives: plain, as messages, and with the reasoning apart."""
    texts = [f"<think>{trace}</think>{reply}" if trace else reply for trace, reply, _ in COMPLETIONS.values()]
    asked = [{"role": "user", "content": PROMPT}]
    forms = [(PROMPT, texts), (asked, [[{"role": "assistant", "content": text}] for text in texts])]
    for key in "reasoning_content", "thinking":
        apart = [
            {"role": "assistant", key: trace, "content": reply or None} for trace, reply, _ in COMPLETIONS.values()
        ]
        forms.append((asked, [[message] for message in apart]))
    shared = {"completion_ids": [[0] * tokens for *_, tokens in COMPLETIONS.values()], "gold": ["168"] * len(texts)}
    return [{"prompts": [prompt] * len(texts), "completions": completions, **shared} for prompt, completions in forms]


@pytest.fixture(scope="module")
def trained(needs, tmp_path_factory):
    server = os.environ.get("THINKCOST_TEST_SERVER")
    needs(server, "THINKCOST_TEST_SERVER does not name an environment with TRL; .ci/model-server installs one")
    needs(Path(server).with_name("trl").exists(), "TRL is not beside THINKCOST_TEST_SERVER; run .ci/model-server")
    folder = tmp_path_factory.mktemp("trl")
    (folder / "train.py").write_text(TRL + TRAINING)
    done = subprocess.run(
        [Path(server).absolute().with_name("python"), "train.py"],
        input=json.dumps(batches()),
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT / "src"), "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return json.loads((folder / "seen.json").read_text()) | {"folder": folder}


def test_the_order_of_rewards(trained):
    plain, *others = trained["rewards"]
    assert others == [pytest.approx(plain, abs=1e-3)] * 3  # the spaces around a marker move a loop's share a little
    reward = dict(zip(COMPLETIONS, plain, strict=True))
    order = [reward.pop(name) for name in ("brief", "checks", "long", "loops", "loops almost to the cap")]
    assert order == sorted(set(order), reverse=True) and order[-1] >= 0.5
    assert order[0] == 1 - 40 / 4096 / 4
    assert reward["answers only in the reply"] < order[1] < reward["answers on the last line"]
    for hiding in "answers on the last line", "answers only in the reply", "checks in the reply":
        assert order[2] < reward.pop(hiding) < order[0]
    assert set(reward.values()) == {0}


def test_trl_trains_on_plain_and_conversational_prompts(trained):
    assert trained["moved"] == [True, True]
    for first, second in trained["logs"]:
        assert 0 < first["reward"] < 1 and 0 < second["reward"] < 1
    tables = list(trained["folder"].glob("trained-*/completions/*.parquet"))
    assert tables and all("tokens_after_answer" in pl.read_parquet_schema(table) for table in tables)


@pytest.fixture
def inspected(tmp_path, monkeypatch):
    """Evaluate one sample for each reply; gives the samples' values, and the results by key."""
    for name in "XDG_DATA_HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatCompletionChoice, ChatMessageAssistant, ModelOutput, ModelUsage, get_model

    def output_of(content, stop_reason, usage):
        choice = ChatCompletionChoice(message=ChatMessageAssistant(content=content), stop_reason=stop_reason)
        return ModelOutput(model="mockllm", choices=[choice], usage=ModelUsage(**usage))

    def evaluate(replies, target="168"):
        model = get_model("mockllm/model", custom_outputs=lambda asked, *_: output_of(*replies[asked[0].text]))
        samples = [Sample(id=name, input=name, target=target) for name in replies]
        task = inspect_ai.Task(samples, scorer=defined_by(INSPECT)["token_use"]())
        (log,) = inspect_ai.eval(task, model, log_dir=str(tmp_path / "logs"), display="none")
        assert log.status == "success", log.error
        values = {sample.id: sample.scores["token_use"].value for sample in log.samples}
        return values, {score.name: score for score in log.results.scores}

    return evaluate


def parts(reasoning, text, **more):
    return [{"type": "reasoning", "reasoning": reasoning, **more}, {"type": "text", "text": text}]


def test_the_inspect_scorer(inspected):
    values, results = inspected(
        {
            "checks": (parts(WORK + RIGHT + CHECK, RIGHT), "stop", {"output_tokens": 60}),
            "loops": (parts(WORK + LOOP, ""), "max_tokens", {"output_tokens": 600}),
            "cut after its answer": (RIGHT, "model_length", {"output_tokens": 10}),
            "redacted": (parts("A" * 4000, RIGHT, redacted=True, summary=WORK), "stop", {"output_tokens": 900}),
            "only counted": (WRONG, "stop", {"output_tokens": 430, "reasoning_tokens": 420}),
            "unreadable": ("Take 168 with 170 and 172.", "unknown", {}),
        }
    )
    after = values["checks"]["tokens_after_answer"]
    assert 15 < after < 35
    assert {name: tuple(value.values()) for name, value in values.items()} == {
        "checks": (True, False, 60, False, after),
        "loops": (False, True, 600, True, None),
        "cut after its answer": (False, True, 10, False, None),
        "redacted": (True, False, 900, None, None),
        "only counted": (False, False, 430, None, None),
        "unreadable": (None, None, None, False, None),
    }
    assert {key: (result.metrics["mean"].value, result.unscored_samples) for key, result in results.items()} == {
        "correct": (0.4, 1),
        "cut": (0.4, 1),
        "tokens": (400, 1),
        "looping": (0.25, 2),
        "tokens_after_answer": (after, 5),
    }


def test_an_inspect_metric_with_no_known_value_is_not_zero(inspected):
    _, results = inspected({"no gold": (parts("", RIGHT, summary=WORK), "stop", {"output_tokens": 90})}, target="")
    unknown = {key for key, result in results.items() if math.isnan(result.metrics["mean"].value)}
    assert unknown == {"correct", "looping", "tokens_after_answer"}


def test_distillation_keeps_the_original_row_of_the_shortest_good_response():
    rows = [
        {"prompt": PROMPT, "gold": "168", "source": {"line": line}} | row
        for line, row in enumerate(
            [
                {"item": "a", "trace": WORK + RIGHT + CHECK, "answer": RIGHT, "tokens": 900},
                {"item": "a", "trace": WORK + RIGHT + CHECK, "answer": RIGHT, "tokens": 800},
                {"item": "a", "trace": WORK + RIGHT, "answer": RIGHT, "tokens": 800},
                {"item": "a", "trace": WORK + LOOP, "answer": RIGHT, "tokens": 600},
                {"item": "a", "answer": WRONG, "tokens": 6},
                {"item": "a", "answer": RIGHT, "tokens": 6, "finish_reason": "length"},
                {"item": "b", "answer": f"<think>{WORK}{CHECK}</think>{RIGHT}"},
                {"item": "b", "answer": f"<think>{WORK}</think>{RIGHT}"},
                {"item": "c", "trace": WORK + RIGHT, "answer": None},
            ]
        )
    ]
    before = copy.deepcopy(rows)
    first, second = defined_by(DISTILLATION)["shortest_correct"](iter(rows))
    assert first is rows[1] and second is rows[7] and rows == before
