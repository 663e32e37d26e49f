"""What a failed request means: try again, give up on this item, or stop the run."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

LONGEST_WAIT = 600  # seconds. A server that asks for more has a daily quota.

_ABOUT_THE_PROMPT = re.compile(r"context|too long|content.?(filter|policy|management)|moderat|flagged|safety")
_ABOUT_THE_KEY = re.compile(r"api.?key|unauthori[sz]ed|authenticat")
_ABOUT_THE_MODEL = re.compile(
    r"model.{0,120}(not.?found|not.{0,9}exist|not a valid|not supported|decommissioned)"
    r"|(unknown|invalid|no such|unsupported|a valid).model|pinned to"
)
_OUT_OF_CREDIT = re.compile(r"insufficient.(quota|balance|credit)|credit balance")


@dataclass
class Failure(Exception):
    message: str
    status: int | None = None  # None where the connection or the stream failed
    wait: float | None = None  # seconds that the server asked for
    unreachable: bool = False

    @property
    def passing(self) -> bool:
        return self.status is None or self.status in (408, 409, 425, 429) or self.status >= 500

    def rejects(self, field: str) -> bool:
        """Whether the server does not know this request field, as against disliking its value."""
        unknown = "unsupported|not supported|unrecogni|unknown|unexpected|not permitted|extra_forbidden"
        return self.status in (400, 422) and field in self.message and bool(re.search(unknown, self.message, re.I))

    def advice(self, settings: list[str], key_advice: str, answered: bool) -> str | None:
        """What the user must fix, if every other request would fail alike.

        `answered` says that the server has taken these settings before, so they are not to blame.
        """
        text = self.message.lower()
        if self.status == 402 or _OUT_OF_CREDIT.search(text):
            return "The account is out of credit."
        if self.status == 401:
            return key_advice
        if self.wait is not None and self.wait > LONGEST_WAIT:
            return f"The server asks for a wait of {self.wait:,.0f} seconds."
        if self.status is not None and 300 <= self.status < 400:
            return "Redirects are not followed. If you trust that address, give it as --base-url."
        if answered or _ABOUT_THE_PROMPT.search(text):
            return None
        if self.unreachable:
            return "Check --base-url, and that the server is running."
        if self.passing:
            return None
        if _ABOUT_THE_KEY.search(text):
            return key_advice
        if set(re.findall(r"\w+", self.message)) & set(settings):
            return "Change that setting, or leave it out."
        if _ABOUT_THE_MODEL.search(text):
            return "Check --model."
        if self.status in (404, 405):
            return "Check --model, and --base-url, which mostly ends in /v1."
        return key_advice if self.status == 403 else None


def asked_wait(headers: Mapping[str, str], body: str) -> float | None:
    """From a header in milliseconds, in seconds or as a date, or from the body, where Gemini puts it."""
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', body)
    after = headers.get("retry-after", "")
    for text, unit in ((headers.get("retry-after-ms", ""), 0.001), (after, 1), (in_body[1] if in_body else "", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", text):
            return float(text) * unit
    date = parsedate_tz(after)
    return max(0, mktime_tz(date) - time.time()) if date else None
