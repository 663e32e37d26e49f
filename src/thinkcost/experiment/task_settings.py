"""The settings that each task is sent with: its own request fields, where the run does not set them."""

from collections import Counter
from collections.abc import Callable

from thinkcost.errors import InputError
from thinkcost.experiment.hidden_values import has_mark
from thinkcost.experiment.run_settings import Settings
from thinkcost.experiment.tasks import Task
from thinkcost.wording import count, listing


def settings_for(
    tasks: list[Task], settings: Settings, finish: Callable[[Settings], Settings] = lambda each: each
) -> dict[Task, Settings]:
    """All are made before the first request, so that a bad one costs nothing. `finish` adds the thinking budget."""
    sent = dict.fromkeys(tasks, finish(settings))
    for task in (each for each in tasks if each.fields):
        for name in task.fields.keys() - settings.extra.keys():
            if has_mark({name: task.fields[name]}):
                raise InputError(
                    f"item {task.item!r} had a field {name!r}, whose value the log does not hold. "
                    f"Give it with --extra, or add --ignore {name}."
                )
        try:
            sent[task] = finish(settings.with_fields(task.fields))
        except InputError as error:
            own = f"item {task.item!r} has its own {listing(task.fields)}, which --ignore can leave out"
            raise InputError(f"{own}. With that, {error}") from None
    return sent


def overruled_note(tasks: list[Task], settings: Settings) -> str | None:
    names = Counter(
        name for task in tasks for name in settings.overruled(task.messages, task.fields | {"model": task.model})
    )
    parts = [f"{name} in {count(number, 'task')}" for name, number in names.items()]
    return f"The run's settings replace the tasks' own: {', '.join(parts)}." if parts else None
