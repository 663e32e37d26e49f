"""Stand-ins for the SDK's HTTP client. They only send, read and close; `GuardedCall` decides."""

import inspect
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

import anyio
import httpx2

from thinkcost.guarding.guarded_call import GuardedCall, Settings, guarded_call
from thinkcost.guarding.rule_loader import RULE

_POLL_SECONDS = 0.01


class _Proxy:
    """All but `send` is the real client's, so the two share their connections and settings."""

    def __init__(self, http: Any, settings: Settings) -> None:
        self._http: Any = http._http if isinstance(http, _Proxy) else http  # a second guard replaces the first
        self._settings = settings

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_http"), name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The SDK tells httpx from httpx2 by `isinstance`."""
        return type(self._http)


class GuardedHttp(_Proxy):
    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if not (call := guarded_call(request, self._settings)):
            return self._http.send(request, stream=stream, **options)
        while RULE.worth_waiting:
            time.sleep(_POLL_SECONDS)
        while True:
            reader = _Reader(call)
            try:
                response = reader.response = self._http.send(call.outgoing, stream=True, **options)
                if not (is_stream := call.is_stream(response)):
                    response.read()
                    call.take_whole(response)
                elif call.caller_streams:
                    return _StreamedResponse(response.status_code, stream=reader, **call.fields_like(response))
                else:
                    for _ in reader:
                        call.check_time()
                reader.close()
            except BaseException as error:
                call.note_failure(error)
                reader.close()
                raise
            if not call.tries_again(response):
                return call.whole_response(response) if is_stream else response


class AsyncGuardedHttp(_Proxy):
    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if not (call := guarded_call(request, self._settings)):
            return await self._http.send(request, stream=stream, **options)
        while RULE.worth_waiting:
            await anyio.sleep(_POLL_SECONDS)
        while True:
            reader = _AsyncReader(call)
            try:
                response = reader.response = await self._http.send(call.outgoing, stream=True, **options)
                if not (is_stream := call.is_stream(response)):
                    await response.aread()
                    call.take_whole(response)
                elif call.caller_streams:
                    return _StreamedResponse(response.status_code, stream=reader, **call.fields_like(response))
                else:
                    async for _ in reader:
                        call.check_time()
                await reader.aclose()
            except BaseException as error:
                call.note_failure(error)
                await reader.aclose()
                raise
            if not call.tries_again(response):
                return call.whole_response(response) if is_stream else response


class _StreamedResponse(httpx2.Response):
    """Its stream is already decoded, and closes itself. So it skips HTTPX's work on each chunk."""

    def _take_stream(self, chunk_size: int | None) -> Any:
        if chunk_size or self.is_stream_consumed or self.is_closed:
            return None
        self.is_stream_consumed = True
        return self.stream

    def iter_bytes(self, chunk_size: int | None = None) -> Iterator[bytes]:
        return iter(self._take_stream(chunk_size) or super().iter_bytes(chunk_size))

    def aiter_bytes(self, chunk_size: int | None = None) -> Any:
        return aiter(self._take_stream(chunk_size) or super().aiter_bytes(chunk_size))


class _BaseReader:
    """The body of one try's response. Closing it ends the try."""

    def __init__(self, call: GuardedCall) -> None:
        self.response: Any = None
        self._call, self._attempt = call, call.attempt

    def _can_read_raw(self) -> bool:
        """Skipping HTTPX's decoding where there is nothing to decode pays for a part of the watching."""
        is_plain = "content-encoding" not in self.response.headers and not self.response.is_closed
        return is_plain and self._call.caller_streams

    @property
    def elapsed(self) -> Any:
        """HTTPX asks a response's stream for this."""
        return self.response.elapsed


class _Reader(_BaseReader, httpx2.SyncByteStream):
    def __iter__(self) -> Iterator[bytes]:
        attempt = self._attempt
        try:
            for data in self.response.stream if self._can_read_raw() else self.response.iter_bytes():
                data = attempt.pass_on(data)
                if attempt.stopped:
                    self.close()  # first, as the caller may never ask for more
                    if self._call.caller_streams:
                        self._call.raise_if_parsed()
                    yield data
                    return
                yield data
            attempt.exhausted = True
        except Exception as error:
            self._call.note_failure(error)
            raise
        finally:
            self.close()

    def close(self) -> None:
        try:
            if self.response:
                self.response.close()
        finally:
            self._call.end_try()


class _AsyncReader(_BaseReader, httpx2.AsyncByteStream):
    _chunks: Any = None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        attempt = self._attempt
        # The SDK iterates a second time after [DONE], so that the connection can be used again.
        if self._chunks is None:
            self._chunks = aiter(self.response.stream if self._can_read_raw() else self.response.aiter_bytes())
        try:
            async for data in self._chunks:
                data = attempt.pass_on(data)
                if attempt.stopped:
                    await self.aclose()  # first, as the caller may never ask for more
                    if self._call.caller_streams:
                        self._call.raise_if_parsed()
                    yield data
                    return
                yield data
            attempt.exhausted = True
        except Exception as error:
            self._call.note_failure(error)
            raise
        finally:
            await self.aclose()

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            try:
                if self.response:
                    await self.response.aclose()
                if inspect.isasyncgen(self._chunks) and not self._chunks.ag_running:
                    await self._chunks.aclose()
            finally:
                if self._call.settings.log and not self._call.try_ended:
                    await anyio.to_thread.run_sync(self._call.end_try)
                else:
                    self._call.end_try()
