"""Claude Code's transcripts, and its stream-json output. Each content block has a line, which repeats the usage."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thinkcost.read.agents.episodes import add_observation, finished
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile, has
from thinkcost.read.providers.anthropic import usage_of
from thinkcost.read.providers.messages import flat_text, take_message
from thinkcost.read.records import Call, Record, Response, dig
from thinkcost.read.usage import with_total, with_usage

_PROGRESS = b'"type":"progress","data":{'  # half of all lines; they only repeat those of sub-agents
_RECORDED = ("cwd", "gitBranch", "version")
_IDS = ("sessionId", "session_id", "uuid", "parentUuid", "agentId", "parent_tool_use_id")
_TOTALS = ("usage", "costUSD", "totalCostUSD", "total_cost_usd")
_KEYS = ("type", "subtype", "message", "timestamp", "attachment", "isSidechain", "isMeta", *_IDS, *_TOTALS, *_RECORDED)
_WITHOUT_SESSION = ("summary", "file-history-snapshot")


@dataclass
class _Session:
    """What the lines so far have said."""

    calls: dict[str, Call] = field(default_factory=dict)  # these three are by the message's id
    blocks: dict[str, list[Any]] = field(default_factory=dict)
    usages: dict[str, Record] = field(default_factory=dict)
    callers: dict[str, Call] = field(default_factory=dict)  # by the id of the tool call
    record: Record = field(default_factory=dict)
    prompt: str | None = None
    usage: Record | None = None
    cost: float | None = None
    end: str | None = None

    def take_reply(self, line: Record, message: Record, thread: str | None) -> None:
        name = message.get("id") or line.get("uuid") or str(len(self.calls))
        if not (call := self.calls.get(name)):
            call = Call(model=message.get("model"), time=line.get("timestamp"), response_id=name, thread=thread)
            self.calls[name], self.blocks[name] = call, []
            self.record = self.record or {key: line.get(key) for key in _RECORDED}
        call.finish_reason, call.cost = message.get("stop_reason"), line.get("costUSD")
        self.usages[name], self.end = message.get("usage") or {}, None  # an earlier line's output count is partial
        content = message.get("content") or ()
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block not in self.blocks[name]:
                self.blocks[name].append(block)
                self.callers[block.get("id", "")] = call

    def take_user(self, line: Record, message: Record) -> None:
        content = message.get("content")
        results = [block for block in content if "tool_use_id" in block] if isinstance(content, list) else ()
        for result in results:
            if call := self.callers.pop(result["tool_use_id"], None):
                add_observation(call, result.get("content"))
        if not (results or self.prompt or line.get("isMeta") or line.get("isSidechain")):
            self.prompt = flat_text(message)

    def episode(self, name: str) -> Response:
        calls = [
            with_usage(take_message(call, {"content": self.blocks[key]}), usage_of(self.usages[key], call.cost))
            for key, call in self.calls.items()
        ]
        if self.usage:  # in a stream, the lines have only the first tokens of the output
            with_total([call for call in calls if not call.thread] or calls, usage_of(self.usage), may_add_call=False)
        return Response(
            finished(calls, self.prompt, None),
            self.record,
            item=name,
            episode=name,
            episode_cost=self.cost,
            end_reason=self.end,
            run_folder="Claude Code",
        )


def _matches(record: Record) -> bool:
    if record.get("type") in _WITHOUT_SESSION:
        return "leafUuid" in record or "snapshot" in record
    return (
        "type" in record
        and "sessionId" in record
        or record.get("type") == "system"
        and has("subtype", "session_id")(record)
    )


def _read(log: Log) -> Iterator[Response]:
    sessions: dict[str, _Session] = defaultdict(_Session)
    threads: dict[str | None, str] = {}  # by the id of a line. Sub-agents that are inline have no id of their own
    for line in log.transcript(*_KEYS, unwanted=_PROGRESS):
        kind, message, thread = line.get("type"), line.get("message"), line.get("parent_tool_use_id")
        if line.get("isSidechain"):
            thread = line.get("agentId") or threads.get(line.get("parentUuid")) or line.get("uuid", "sub-agent")
            threads[line.get("uuid")] = thread
        session = sessions[line.get("sessionId") or line.get("session_id") or log.name]
        if kind == "user" and message:
            session.take_user(line, message)
        elif kind == "assistant" and message and message.get("model") != "<synthetic>":
            session.take_reply(line, message, thread)
        elif kind == "assistant":
            log.leave_out("that Claude Code wrote itself, with no call")
        elif kind == "result":
            session.usage, session.cost, session.end = line.get("usage"), line.get("total_cost_usd"), line["subtype"]
        elif kind == "cost-state":
            session.cost = line.get("totalCostUSD")
        elif kind == "attachment" and not thread and dig(line, "attachment", "type") == "max_turns_reached":
            session.end = "step_limit"
    return (session.episode(name) for name, session in sessions.items() if session.calls)


def _owns(path: Path) -> list[Path]:
    results = path.with_name(path.name.partition(".")[0]) / "tool-results"
    return [results] if len(results.parent.name) == 36 and results.is_dir() else []


_SIDE_FILES = tuple(
    SideFile("one of Claude Code's own files", matches, "its folder projects/")
    for matches in (has("agentType"), has("display", "pastedContents"), has("version", "entries"), has("dailyActivity"))
)
READER = Reader("a Claude Code transcript", _matches, _read, _SIDE_FILES, "CLAUDE_CODE_MAX_OUTPUT_TOKENS", _owns)
