"""One try of one request, through the openai SDK."""

import asyncio
import json
import os
from typing import Any

from thinkcost.errors import require
from thinkcost.experiment.endpoint import Endpoint
from thinkcost.experiment.failures import Failure, asked_wait
from thinkcost.experiment.reply import Reply
from thinkcost.experiment.settings import Settings
from thinkcost.read.response import dig

_CONNECT_SECONDS = 15
_MESSAGE_CHARACTERS = 1000


class Client:
    def __init__(self, endpoint: Endpoint, settings: Settings, timeout: float) -> None:
        self._openai = openai = require("openai", "run")
        self._endpoint, self._settings, self._timeout = endpoint, settings, timeout
        self._cap_field, self._ask_usage = endpoint.cap_field, True
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key="unused",  # or the SDK would take OPENAI_API_KEY, whatever the host
            default_query=endpoint.query,
            max_retries=0,  # its retries do not cover a stream that breaks
            timeout=openai.Timeout(None, connect=min(timeout, _CONNECT_SECONDS)),
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        # The SDK adds these from the environment. They too are for OpenAI alone.
        custom = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        withheld = [] if endpoint.openai else ["OpenAI-Organization", "OpenAI-Project", *filter(None, custom)]
        self._headers = dict.fromkeys(withheld, openai.Omit())
        self._headers["Authorization"] = endpoint.authorization or openai.Omit()

    async def close(self) -> None:
        await self._sdk.close()

    async def send(self, prompt: str, reply: Reply) -> None:
        """Fill the reply until it ends or loops, or raise Failure."""
        while True:
            cap_field, ask_usage = self._cap_field, self._ask_usage
            try:
                return await self._send(self._settings.request(prompt, cap_field, ask_usage), reply)
            except Failure as failure:
                if cap_field == self._endpoint.cap_field and failure.rejects(cap_field):
                    self._cap_field = "max_completion_tokens" if cap_field == "max_tokens" else "max_tokens"
                elif ask_usage and failure.rejects("stream_options"):
                    self._ask_usage = False
                else:
                    raise

    async def _send(self, request: dict[str, Any], reply: Reply) -> None:
        try:
            await self._receive(request, reply)
            failure = self._failure("the reply ended with no finish reason")
        except TimeoutError:
            failure = self._failure(f"the server sent nothing for {self._timeout:g} seconds (see --timeout)")
        except self._openai.APIStatusError as error:
            response = error.response
            said = response.headers.get("location") or _described(error.body) or response.reason_phrase
            failure = self._failure(f"HTTP {response.status_code}: {said}", response.status_code)
            failure.wait = asked_wait(response.headers, response.text)
        except self._openai.APIConnectionError as error:
            cause = error.__cause__ or error
            failure = self._failure(f"the connection failed: {str(cause) or type(cause).__name__}")
            failure.unreachable = type(cause).__name__ in ("ConnectError", "ConnectTimeout")
        except self._openai.APIError as error:
            failure = self._failure(f"the server reported: {_described(error.body)}", _status_in(error.body))
        except (ValueError, TypeError, AttributeError, KeyError) as error:
            failure = self._failure(f"the reply is not a chat completion ({type(error).__name__})")
        # Once the finish reason is in, the reply is whole, and only its usage can be missing.
        if reply.finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise self._failure(f"the server gave up on the reply ({reply.finish_reason})")
        if not (reply.finish_reason or reply.looping):
            raise failure

    async def _receive(self, request: dict[str, Any], reply: Reply) -> None:
        now = asyncio.get_running_loop().time
        async with asyncio.timeout(self._timeout) as silence:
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
                kind = stream.response.headers.get("content-type", "")
                if "text/html" in kind:
                    raise self._failure("the reply is a web page", 404)
                if "application/json" in kind:
                    return await self._receive_whole(stream.response, reply)
                async for chunk in stream:
                    silence.reschedule(now() + self._timeout)
                    reply.add(chunk)
                    if reply.looping and not reply.finish_reason:
                        break
        return None

    async def _receive_whole(self, response: Any, reply: Reply) -> None:
        try:
            body = json.loads(await response.aread())
        except Exception as error:  # the SDK does not wrap its transport's errors here
            raise self._failure(f"the reply is incomplete or not JSON ({type(error).__name__})") from None
        if body.get("error"):
            raise self._openai.APIError("", response.request, body=body["error"])
        reply.add(body)

    def _failure(self, message: str, status: int | None = None) -> Failure:
        return Failure(self._endpoint.redact(message)[:_MESSAGE_CHARACTERS], status)


def _described(error: Any) -> str:
    if isinstance(error, dict) and isinstance(error.get("message"), str):
        labels = [str(error[key]) for key in ("code", "param") if isinstance(error.get(key), str)]
        return error["message"] + (f" ({', '.join(labels)})" if labels else "")
    return str(dig(error, "detail") or error or "")


def _status_in(error: Any) -> int | None:
    """An error inside a 200 reply can carry the status that it stands for."""
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else None
