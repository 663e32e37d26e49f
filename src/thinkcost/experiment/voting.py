"""`run --vote`: a vote for each task, which decides whether it needs another sample."""

from thinkcost.experiment.tasks import Task
from thinkcost.measuring.grading import Grade, final_answer_of, grade
from thinkcost.measuring.vote import Vote
from thinkcost.vocabulary import finish_meaning
from thinkcost.wording import count


class Votes:
    def __init__(self, most: int) -> None:
        self._most = most
        self._open: dict[Task, Vote] = {}
        self.decided: dict[Task, Vote] = {}

    def add(self, task: Task, reply: str | None, tokens: int | None, finish_reason: str | None) -> None:
        if task in self.decided:
            return
        vote = self._open.setdefault(task, Vote(self._most))
        is_whole = finish_meaning(finish_reason) in ("stop", None)
        answer = final_answer_of(reply, task.gold) if reply and is_whole and tokens else None
        if vote.add(answer, tokens or 0):
            self.decided[task] = self._open.pop(task)

    def summary(self) -> str:
        votes = self.decided
        text = f"Voted on {count(len(votes), 'item')}, with {sum(vote.samples for vote in votes.values()):,} samples."
        if silent := sum(vote.answer is None for vote in votes.values()):
            text += f" For {silent:,}, no sample had a short final answer."
        grades = [grade(vote.answer or "", task.gold).grade for task, vote in votes.items() if task.gold]
        if graded := [each for each in grades if each is not Grade.UNDECIDED]:
            text += f" {graded.count(Grade.CORRECT):,} of the {len(graded):,} that we could grade are correct."
        return f"{text} Each item's last row has the answer as `voted`."
