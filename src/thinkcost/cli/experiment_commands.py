"""The commands that make new tasks and logs. Their options are declared on the library's functions."""

from typing import Annotated, Any

from thinkcost.command_option import Option
from thinkcost.experiment import runner
from thinkcost.experiment.puzzles import puzzles as make_puzzles
from thinkcost.output import output_path, write_output
from thinkcost.wording import count


def puzzles(
    output: Annotated[str | None, Option("TASKS.jsonl", "write to this file (default: standard output)")] = None,
    **options: Annotated[Any, make_puzzles],
) -> int:
    """Make tasks whose workload is known.

    examples:
      thinkcost puzzles --count 96 -o tasks.jsonl
      thinkcost puzzles --count 200 --seed 1 --statements 20 50 --attributes 3 --needles 0.25 -o tasks.jsonl
    """
    import msgspec

    tasks = make_puzzles(**options)
    lines = (msgspec.json.encode(task) + b"\n" for task in tasks)
    write_output(output_path(output), lines, count(len(tasks), "puzzle"))
    return 0


def run(**options: Annotated[Any, runner.run]) -> int:
    """Send tasks to an OpenAI-compatible server, and log the responses.

    examples:
      thinkcost run tasks.jsonl --model qwen3 --base-url http://localhost:8000/v1 --max-tokens 4096 -o base.jsonl
      thinkcost run tasks.jsonl ... --extra repetition_penalty=1.1 --guard -o penalty.jsonl
      thinkcost run base.jsonl ... --only-cut --max-tokens 16384 -o retry.jsonl
      thinkcost compare base.jsonl penalty.jsonl --baseline base

    A task's conversation, system prompt, choices, images, tools and cap are sent. An option wins over a task.
    Where TASKS is a run log, its settings hold unless an option changes them.
    Repeat a command to resume its run and to retry failed requests.
    Exit code: 0 when every response is in the log, 1 when some failed or were not sent, 2 for bad input.
    """
    return 0 if runner.run(**options).complete else 1
