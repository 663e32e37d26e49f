"""What a failed request means: retry it, log it as an error, or stop the run."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from thinkcost.experiment.endpoint import Endpoint
from thinkcost.experiment.run_settings import Settings
from thinkcost.vocabulary import CAP_NAMES

_MAX_RETRY_AFTER = 600  # seconds. A server that asks for a longer wait has reached a daily quota.

_ABOUT_THE_PROMPT = re.compile(r"context|too long|content.?(filter|policy|management)|moderat|flagged|safety")
_ABOUT_THE_KEY = re.compile(r"api.?key|unauthori[sz]ed|authenticat")
_ABOUT_THE_MODEL = re.compile(
    r"model.{0,120}(not.?found|not.{0,9}exist|not a valid|not supported|decommissioned)"
    r"|(unknown|invalid|no such|unsupported|a valid).model|pinned to"
)
_ABOUT_THE_BUDGET = re.compile(r"budget|(?<![\w/-])(thinking|reasoning)")  # not inside a model's name
_OUT_OF_CREDIT = re.compile(r"insufficient.(quota|balance|credit)|credit balance")
_UNKNOWN_FIELD = re.compile(
    r"unsupported|not supported|unrecogni|unknown|unexpected|not permitted|extra_forbidden", re.I
)


@dataclass
class RequestError(Exception):
    message: str
    status: int | None = None  # None if the connection or the stream failed
    retry_after: float | None = None  # the wait that the server asked for, in seconds
    unreachable: bool = False

    @property
    def retryable(self) -> bool:
        return self.status is None or self.status in (408, 409, 425, 429) or self.status >= 500

    def names_unknown_field(self, field: str) -> bool:
        """Whether the server does not know this request field at all. A bad value does not count."""
        return self.status in (400, 422) and field in self.message and bool(_UNKNOWN_FIELD.search(self.message))

    def fatal_advice(self, settings: Settings, endpoint: Endpoint, has_succeeded: bool) -> str | None:
        """If every other request would fail in the same way, say what the user must fix.

        `has_succeeded` means that the server has already accepted these settings, so they are not the cause.
        """
        text = self.message.lower()
        if self.status == 402 or _OUT_OF_CREDIT.search(text):
            return "The account is out of credit."
        if self.status == 401:
            return endpoint.key_advice()
        if self.retry_after is not None and self.retry_after > _MAX_RETRY_AFTER:
            return f"The server asks for a wait of {self.retry_after:,.0f} seconds."
        if self.status is not None and 300 <= self.status < 400:
            return "Redirects are not followed. If you trust that address, give it as --base-url."
        if has_succeeded or _ABOUT_THE_PROMPT.search(text):
            return None
        if self.unreachable:
            return "Check --base-url, and that the server is running."
        if self.retryable:
            return None
        if _ABOUT_THE_KEY.search(text):
            return endpoint.key_advice()
        fields = {*CAP_NAMES, "temperature", "reasoning_effort", "stream", *settings.extra}
        if fields & set(re.findall(r"\w+", self.message)):
            return "Change that setting, or leave it out."
        if settings.thinking_budget and _ABOUT_THE_BUDGET.search(text) and self.status in (400, 422):
            return "Change --thinking-budget, or leave it out."
        if _ABOUT_THE_MODEL.search(text):
            return "Check --model."
        if self.status in (404, 405):
            return "Check --model, and --base-url, which usually ends in /v1."
        return endpoint.key_advice() if self.status == 403 else None


def parse_retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds to wait. A header gives milliseconds, seconds or a date; Gemini puts it in the body."""
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', body)
    after = headers.get("retry-after", "")
    for text, unit in ((headers.get("retry-after-ms", ""), 0.001), (after, 1), (in_body[1] if in_body else "", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", text):
            return float(text) * unit
    date = parsedate_tz(after)
    return max(0, mktime_tz(date) - time.time()) if date else None
