"""The decisions about one call: what to send, when to try again, and what to answer. It does no network I/O."""

import time
import uuid
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
import openai

from thinkcost.guarding.attempt import Attempt
from thinkcost.guarding.chat_reply import ChatReply
from thinkcost.guarding.event_batches import decode, encode
from thinkcost.guarding.log_file import append
from thinkcost.guarding.log_rows import log_lines
from thinkcost.guarding.replies import Reply
from thinkcost.guarding.reporting import logger, try_to, warn_once
from thinkcost.guarding.responses_reply import ResponsesReply
from thinkcost.guarding.rule_loader import RULE
from thinkcost.read.records import Record, dig

_APIS: dict[str, type[Reply]] = {"/chat/completions": ChatReply, "/responses": ResponsesReply}
_MAY_REFUSE_A_STREAM = (400, 422, 501)
_ABOUT_THE_BYTES = ("content-length", "content-encoding", "transfer-encoding")


class Settings(NamedTuple):
    stops: bool
    retries: int
    log: Path | None


def guarded_call(request: httpx2.Request, settings: Settings) -> GuardedCall | None:
    """None for a request that passes through untouched."""
    api = next((api for path, api in _APIS.items() if request.url.path.endswith(path)), None)
    if api and request.method == "POST":
        with try_to("read a request"):
            body = decode(request.content)
            # A background response goes on without its connection, and streamed audio has another format.
            if not body.get("background") and "audio" not in (body.get("modalities") or ()):
                return GuardedCall(request, body, api, settings)
    return None


class GuardedCall:
    def __init__(self, request: httpx2.Request, body: Record, api: type[Reply], settings: Settings) -> None:
        self.settings = settings
        self.caller_streams = bool(body.get("stream"))
        self._request, self._body, self._api = request, body, api
        self._id, self._tries = uuid.uuid4().hex, 1
        self._timeout = dig(request.extensions, "timeout", "read")
        signed = request.headers.get("authorization", "").startswith("AWS4-")  # the signature covers the body
        self._streams_underneath = settings.stops and not (self.caller_streams or signed or RULE.failed)
        self.outgoing = self._as_stream() if self._streams_underneath else request
        self._stream_refused = self._fell_back = False
        self._begin()

    def _begin(self) -> None:
        self.attempt = Attempt(self._api(self._body), self.settings.stops, self.caller_streams)
        self.try_ended = False

    def _as_stream(self) -> httpx2.Request:
        own, content = self._request, encode(self._body | self._api.STREAM_FIELDS)
        return type(own)(own.method, own.url, headers=_headers(own), content=content, extensions=own.extensions)

    def is_stream(self, response: httpx2.Response) -> bool:
        """Some servers ignore `stream`, and some give a stream the wrong content type."""
        is_json = "json" in response.headers.get("content-type", "")
        return response.is_success and (self.caller_streams or self._streams_underneath and not is_json)

    def take_whole(self, response: httpx2.Response) -> None:
        if response.is_success:
            self.attempt.take_whole(response.content)
        else:
            self.attempt.failure = f"HTTP {response.status_code}"
            self._stream_refused = self._streams_underneath and response.status_code in _MAY_REFUSE_A_STREAM

    def check_time(self) -> None:
        """Without a stream, the read timeout limits the whole reply. With one, HTTPX limits only each pause."""
        if self._timeout and time.monotonic() - self.attempt.started > self._timeout:
            self.note_failure(error := httpx2.ReadTimeout("The reply took longer than the timeout."))
            raise error

    def note_failure(self, error: BaseException) -> None:
        if isinstance(error, Exception):  # any other is a cancellation
            self.attempt.failure = type(error).__name__
        if isinstance(error, httpx2.RequestError):  # HTTPX sets this in the code that a raw read skips
            error.request = self._request

    def end_try(self) -> None:
        """Warn of a loop and write the log, once for each try. This may wait for the disk."""
        if self.try_ended or self._stream_refused:
            return
        self.try_ended, attempt = True, self.attempt
        attempt.end()
        looped = [watch.check() for watch in attempt.reply.watches.values()]
        retried = self._should_retry()
        if any(looped):
            action = "trying again" if retried else "stopped it" if attempt.stopped else "did not stop it"
            logger.warning("thinkcost.guard found a loop in a reply of %s; %s.", self._body.get("model"), action)
        if self.settings.log:
            with try_to("write its log"):
                fields: Record = {"guard_call": self._id, "guard_try": self._tries}
                fields["abandoned"] = retried or self._should_send_as_given()
                append(self.settings.log, log_lines(attempt, self._request, fields))

    def _should_retry(self) -> bool:
        may_try = self._streams_underneath and self._tries <= self.settings.retries and not self.attempt.unreadable
        return may_try and self.attempt.stopped and self.attempt.reply.may_retry()

    def _should_send_as_given(self) -> bool:
        """Whether the stream that the guard asked for is of no use, though the caller's own request may work."""
        attempt, reply = self.attempt, self.attempt.reply
        if not self._streams_underneath or attempt.failure or reply.error:
            return self._stream_refused
        lacks_its_end = attempt.said_done and bool(reply.unfinished())
        return attempt.unreadable or attempt.exhausted and (not reply.watches or lacks_its_end)

    def tries_again(self, response: httpx2.Response) -> bool:
        """After a try that the caller did not read: prepare the next, if there is one."""
        if self._should_retry():
            self._tries += 1
        elif self._should_send_as_given():
            self._tries += not self._stream_refused
            self.outgoing, self._streams_underneath, self._stream_refused = self._request, False, False
            self._fell_back = True
        else:
            if self._fell_back and response.is_success:
                warn_once(f"could not stream a call to {self._body.get('model')}, so it could not stop a loop in it.")
            return False
        self._begin()
        return True

    def whole_response(self, upstream: httpx2.Response) -> httpx2.Response:
        """What the server would have answered without a stream. The SDK then handles failures as it always does."""
        attempt, status = self.attempt, upstream.status_code
        if error := attempt.reply.error:
            status, content = _status_of(error), encode({"error": error})
        elif attempt.complete:
            self.raise_if_parsed()
            content = attempt.content
        else:
            raise httpx2.RemoteProtocolError("The stream ended before the reply did.", request=self._request)
        response = httpx2.Response(status, content=content, **self.fields_like(upstream))
        response.headers["content-type"] = "application/json"
        response.elapsed = timedelta(seconds=time.monotonic() - attempt.started)
        return response

    def raise_if_parsed(self) -> None:
        """The SDK's chat parsers raise this at the cap. They do not know `loop_guard`, and would parse half a reply."""
        if not self.attempt.stopped:
            return
        helper = self._request.headers.get("x-stainless-helper-method")
        has_schema = dig(self._body, "response_format", "type") == "json_schema" or any(
            dig(tool, "function", "strict") for tool in self._body.get("tools") or ()
        )
        if helper == "chat.completions.parse" or helper == "chat.completions.stream" and has_schema:
            completion = openai.types.chat.ChatCompletion.model_construct(**decode(self.attempt.content))
            error = openai.LengthFinishReasonError(completion=completion)
            error.add_note("thinkcost.guard stopped the reply, because it looped.")
            raise error

    def fields_like(self, upstream: httpx2.Response) -> Record:
        """All that makes a response, but its status and its body."""
        same = {"extensions": upstream.extensions, "history": upstream.history}
        return same | {"headers": _headers(upstream), "request": self._request}


def _headers(message: httpx2.Request | httpx2.Response) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in message.headers.raw if name.decode().lower() not in _ABOUT_THE_BYTES]


def _status_of(error: Any) -> int:
    """The HTTP status that goes with an error within a stream."""
    code = str(dig(error, "code"))
    if code.isdecimal() and 400 <= int(code) < 600:
        return int(code)
    if code == "rate_limit_exceeded":
        return 429
    return 400 if dig(error, "type") == "invalid_request_error" else 500
