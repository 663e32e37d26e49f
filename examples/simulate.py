"""Write the simulated example logs. No model made them: run this file to make them again."""

import gzip
import json
import random
from pathlib import Path

NAMES = "Ada Bo Cleo Dev Eli Fay Gus Hana Ivo Jun Kit Lena Milo Nia Otto Pia Raj Sol Tess Uma".split()  # noqa: SIM905
GOODS = "apples bolts candles drums eggs flags gloves hats inks jars keys lamps maps nails".split()  # noqa: SIM905
MOVES = ["gives", "lends", "sells", "hands", "sends", "returns"]
LEADS = ["So", "Next,", "Then", "Now", "After that", "Wait,", "Recall that", "Checking:", "We know"]
LOOP = "Wait, let me count that again to be sure. The total does not change. "

# overhead, tokens per step, chance of a right answer, cap, chance of a loop
RUNS = {
    "base": (120, 30, 0.93, 4096, 0),
    "low-cap": (120, 30, 0.93, 768, 0),
    "concise": (70, 18, 0.68, 4096, 0),
    "fine-tuned": (620, 70, 0.965, 8192, 0),
    "greedy": (120, 30, 0.90, 4096, 0.16),
}
ANSWER_AT = {"fine-tuned": 0.35}  # how far into its trace a run has its answer; the others have it near the end


def trade(rng, people):
    giver, taker = rng.sample(people, 2)
    return f"{giver} {rng.choice(MOVES)} {taker} {rng.randint(2, 40)} {rng.choice(GOODS)}"


def problem(number):
    rng = random.Random(number)
    people, steps = rng.sample(NAMES, 6), rng.randint(3, 26)
    story = ". ".join(trade(rng, people) for _ in range(steps))
    prompt = f"{story}. How many things does {people[0]} hold? Answer in <answer> tags."
    return {"item": f"q{number:03}", "steps": steps, "prompt": prompt, "gold": str(100 + rng.randint(10, 99))}, people


def response(rng, run, number):
    overhead, per_step, skill, cap, loop_chance = RUNS[run]
    task, people = problem(number)
    tokens = round((overhead + per_step * task["steps"]) * rng.lognormvariate(0, 0.25))
    trace = ""
    while len(trace) < 4 * min(tokens, cap):
        trace += f"{rng.choice(LEADS)} {trade(rng, people)}, leaving {rng.randint(1, 99)}. "
    if rng.random() < loop_chance:
        trace, tokens = (trace + LOOP * cap)[: 4 * cap], cap
    cut = tokens >= cap
    correct = rng.random() < skill and not cut
    result = int(task["gold"]) + (not correct)
    answer = "" if cut else f"<answer>{result}</answer>"
    if not cut:
        place = trace.rfind(". ", 0, int(ANSWER_AT.get(run, 0.9) * len(trace))) + 2
        trace = f"{trace[:place]}So the answer is {result}. {trace[place:]}"
    ending = {"tokens": min(tokens, cap), "finish_reason": "length" if cut else "stop", "max_tokens": cap}
    return {"run": run, **task, "trace": trace, "answer": answer, "correct": correct, **ending}


def call(rng):
    """A production call, as Chat Completions returns it: hidden reasoning and no grade."""
    tokens = min(round(rng.lognormvariate(6.3, 0.7)), 1024)
    reply = {"role": "assistant", "content": "" if tokens == 1024 else "Done."}
    usage = {"completion_tokens": tokens, "completion_tokens_details": {"reasoning_tokens": tokens - 2}}
    choice = {"index": 0, "message": reply, "finish_reason": "length" if tokens == 1024 else "stop"}
    return {"object": "chat.completion", "model": "support-bot", "choices": [choice], "usage": usage}


def logs():
    rng = random.Random(1)
    runs = {f"simulated/{run}": [response(rng, run, number) for number in range(120)] for run in RUNS}
    return runs | {"simulated-calls": [call(rng) for _ in range(2000)]}


if __name__ == "__main__":
    for name, rows in logs().items():
        path = Path(__file__).parent / f"{name}.jsonl.gz"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode(), mtime=0))
