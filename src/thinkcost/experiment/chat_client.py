"""Sending one chat completion request through the openai SDK. Retries are in `request_sender.py`."""

import asyncio
import json
import os
from collections.abc import Callable
from typing import Any

from thinkcost.errors import require
from thinkcost.experiment.endpoint import Endpoint
from thinkcost.experiment.request_errors import RequestError, parse_retry_after
from thinkcost.experiment.run_settings import Settings
from thinkcost.experiment.streamed_reply import Reply
from thinkcost.read.records import Record, dig
from thinkcost.vocabulary import finish_meaning

_CONNECT_SECONDS = 15
_LIST_SECONDS = 30
_MAX_MESSAGE_LENGTH = 1000


class ChatClient:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self._openai = openai = require("openai", "run")
        self.endpoint, self._timeout = endpoint, timeout
        self._cap_field, self._ask_usage = endpoint.cap_field, True
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key="unused",  # otherwise the SDK sends OPENAI_API_KEY to any host
            default_query=endpoint.query,
            max_retries=0,  # its retries do not cover a stream that breaks
            timeout=openai.Timeout(None, connect=min(timeout, _CONNECT_SECONDS)),
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        # The SDK adds these headers from the environment. Like OpenAI's key, they must not go to other hosts.
        custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        omitted = [] if endpoint.uses_openai_env else ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
        self._headers = dict.fromkeys(omitted, openai.Omit())
        self._headers["Authorization"] = endpoint.authorization or openai.Omit()

    async def close(self) -> None:
        await self._sdk.close()

    async def list_models(self, retries: int) -> Any:
        """The server's answer to GET /models, or None if it is not JSON. This closes the client."""
        options = {"headers": self._headers, "max_retries": retries, "timeout": min(self._timeout, _LIST_SECONDS)}
        try:
            return await self._sdk.get("/models", cast_to=object, options=options)
        except self._openai.APIStatusError as error:
            raise self._status_error(error) from None
        except self._openai.APIConnectionError as error:
            raise self._connection_error(error) from None
        except ValueError:
            return None
        finally:
            await self.close()  # its connections belong to this event loop

    async def send(self, settings: Settings, messages: list[Record], reply: Reply, watch: Callable[[], None]) -> None:
        """Stream into `reply` until it ends or loops. If the server does not know a field, adapt and send again.

        `watch` is called while the reply grows, and may raise an error to close the stream.
        """
        while True:
            cap_field, ask_usage = self._cap_field, self._ask_usage
            try:
                return await self._send(settings.request(messages, cap_field, ask_usage), reply, watch)
            except RequestError as failure:
                if cap_field == self.endpoint.cap_field and failure.names_unknown_field(cap_field):
                    self._cap_field = "max_completion_tokens" if cap_field == "max_tokens" else "max_tokens"
                elif ask_usage and failure.names_unknown_field("stream_options"):
                    self._ask_usage = False
                else:
                    raise

    async def _send(self, request: Record, reply: Reply, watch: Callable[[], None]) -> None:
        try:
            await self._receive(request, reply, watch)
            failure = self._error("the reply ended with no finish reason")
        except TimeoutError:
            failure = self._error(f"the server sent nothing for {self._timeout:g} seconds (see --timeout)")
        except self._openai.APIStatusError as error:
            failure = self._status_error(error)
        except self._openai.APIConnectionError as error:
            failure = self._connection_error(error)
        except self._openai.APIError as error:
            failure = self._error(f"the server reported: {_error_text(error.body)}", _status_in(error.body))
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            failure = self._error(f"the reply is not a chat completion ({type(error).__name__})")
        if finish_meaning(reply.finish_reason) == "error":
            raise self._error(f"the server aborted the reply ({reply.finish_reason})")
        # A failure after the finish reason is harmless: the text is complete, and only the usage is missing.
        if not (reply.finish_reason or reply.looping):
            raise failure

    async def _receive(self, request: Record, reply: Reply, watch: Callable[[], None]) -> None:
        now = asyncio.get_running_loop().time
        async with asyncio.timeout(self._timeout) as deadline:
            # Chunks stay plain dicts, since servers add fields that the SDK's models lack.
            stream = await self._sdk.post(
                "/chat/completions",
                cast_to=object,
                body=request,
                options={"headers": self._headers},
                stream=True,
                stream_cls=self._openai.AsyncStream[object],
            )
            async with stream:
                content_type = stream.response.headers.get("content-type", "")
                if "text/html" in content_type:
                    raise self._error("the reply is a web page", 404)
                if "application/json" in content_type:
                    await self._receive_unstreamed(stream.response, reply)
                    return
                async for chunk in stream:
                    deadline.reschedule(now() + self._timeout)
                    reply.add(chunk)
                    if not reply.finish_reason:
                        if reply.looping:
                            break
                        watch()

    async def _receive_unstreamed(self, response: Any, reply: Reply) -> None:
        try:
            body = json.loads(await response.aread())
        except Exception as error:  # the SDK does not wrap its transport's errors here
            raise self._error(f"the reply is incomplete or not JSON ({type(error).__name__})") from None
        if body.get("error"):
            raise self._openai.APIError("", response.request, body=body["error"])
        reply.add(body)

    def _status_error(self, error: Any) -> RequestError:
        response = error.response
        detail = response.headers.get("location") or _error_text(error.body) or response.reason_phrase
        failure = self._error(f"HTTP {response.status_code}: {detail}", response.status_code)
        failure.retry_after = parse_retry_after(response.headers, response.text)
        return failure

    def _connection_error(self, error: Exception) -> RequestError:
        cause = error.__cause__ or error
        failure = self._error(f"the connection failed: {str(cause) or type(cause).__name__}")
        failure.unreachable = type(cause).__name__ in ("ConnectError", "ConnectTimeout")
        return failure

    def _error(self, message: str, status: int | None = None) -> RequestError:
        return RequestError(self.endpoint.redact(message)[:_MAX_MESSAGE_LENGTH], status)


def _error_text(error: Any) -> str:
    if isinstance(error, dict) and isinstance(error.get("message"), str):
        labels = [str(error[key]) for key in ("code", "param") if isinstance(error.get(key), str)]
        return error["message"] + (f" ({', '.join(labels)})" if labels else "")
    return str(dig(error, "detail") or error or "")


def _status_in(error: Any) -> int | None:
    """The HTTP status named by an error inside a 200 reply, if any."""
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else None
