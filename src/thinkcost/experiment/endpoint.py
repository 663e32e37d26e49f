"""Where requests go, which key goes with them, and how keys are kept out of all that is written."""

import base64
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from thinkcost.errors import InputError

# A key goes unasked only to its own provider, and only over https.
KEY_VARIABLES = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
    "api.cerebras.ai": "CEREBRAS_API_KEY",
    "api.deepseek.com": "DEEPSEEK_API_KEY",
    "api.fireworks.ai": "FIREWORKS_API_KEY",
    "api.groq.com": "GROQ_API_KEY",
    "api.mistral.ai": "MISTRAL_API_KEY",
    "api.together.xyz": "TOGETHER_API_KEY",
    "api.x.ai": "XAI_API_KEY",
    "generativelanguage.googleapis.com": "GEMINI_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
    "router.huggingface.co": "HF_TOKEN",
}
HIDDEN = "[hidden]"
_SECRET_FIELD = re.compile(r"(api.?key|secret|password|authorization|(access|auth|api).?token|^key|^token)$", re.I)
_KEY_LENGTH = 16  # shorter keys, such as vLLM's EMPTY, can be ordinary words in a reply
_LOOPBACK = re.compile(r"^(https?://)(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(?=/|$)")


class Endpoint:
    def __init__(
        self, base_url: str | None, api_key_env: str | None, environ: Mapping[str, str], extra: Any = None
    ) -> None:
        usual = _split(environ.get("OPENAI_BASE_URL", ""))
        url = _split(base_url) if base_url else usual
        if url is None:
            raise InputError("--base-url must be the server's address, such as http://localhost:8000/v1")
        host = url.hostname or ""
        own = KEY_VARIABLES.get(host) if url.scheme == "https" and url.port in (None, 443) else None
        # Whether the OPENAI_ variables are meant for this server.
        self.openai = own == "OPENAI_API_KEY" or (usual is not None and _origin(usual) == _origin(url))
        candidates = [name for name in (own, "OPENAI_API_KEY" if self.openai else None) if name]
        self.variable = api_key_env or next((name for name in candidates if environ.get(name)), own)
        key = _key(environ, self.variable, required=bool(api_key_env))
        self.authorization = f"Bearer {key}" if key else None
        login = [unquote(part or "") for part in (url.username, url.password)]
        if any(login) and not api_key_env:
            key, self.variable = base64.b64encode(":".join(login).encode()).decode(), None
            self.authorization = f"Basic {key}"

        path = url.path.rstrip("/").removesuffix("/chat/completions")
        self.url = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{path}"
        self.query = dict(parse_qsl(url.query))
        openai_hosts = ("api.openai.com", ".openai.azure.com", ".cognitiveservices.azure.com")
        self.cap_field = "max_completion_tokens" if host.endswith(openai_hosts) else "max_tokens"

        in_query = [value for value in self.query.values() if len(value) >= _KEY_LENGTH]
        in_path = [part for part in path.split("/") if len(part) >= _KEY_LENGTH]  # some proxies take it there
        secrets = [key, login[1] or login[0], *in_query, *in_path, *_secret_values([self.query, extra])]
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)
        self.shown = self.url.removesuffix(path) + self.redact(path)

    def redact(self, message: str) -> str:
        """A server's or library's message without keys, whole or half masked as OpenAI echoes them."""
        for secret in self._secrets:
            long = len(secret) >= _KEY_LENGTH
            message = re.sub(re.escape(secret) if long else rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, message)
        return " ".join(HIDDEN if "***" in word else word for word in message.split())

    def redact_reply(self, text: str | None) -> str | None:
        for key in self._secrets:
            text = text.replace(key, HIDDEN) if text and len(key) >= _KEY_LENGTH else text
        return text

    def key_advice(self) -> str:
        if self.authorization:
            return f"Check the key in {self.variable or 'the URL'}."
        usual = f"Set {self.variable}, or name" if self.variable else "Name"
        return f"No key was sent. {usual} the variable that holds one with --api-key-env."


def without_secrets(value: Any) -> Any:
    """Request fields as the log may hold them."""
    if isinstance(value, dict):
        return {k: HIDDEN if _is_secret(k, v) else without_secrets(v) for k, v in value.items()}
    return [without_secrets(inner) for inner in value] if isinstance(value, list | tuple) else value


def same_server(first: str, second: str) -> bool:
    """A server on this machine may come back on another port."""
    return _LOOPBACK.sub(r"\1", first) == _LOOPBACK.sub(r"\1", second)


def _is_secret(name: Any, value: Any) -> bool:
    return isinstance(value, str) and bool(_SECRET_FIELD.search(str(name)))


def _secret_values(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [s for k, v in value.items() for s in ([v] if _is_secret(k, v) else _secret_values(v))]
    return [s for inner in value for s in _secret_values(inner)] if isinstance(value, list | tuple) else []


def _split(address: str) -> SplitResult | None:
    try:
        url = urlsplit(address.strip())
        return url if url.scheme in ("http", "https") and url.hostname and url.port != 0 else None
    except ValueError:
        return None


def _origin(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)


def _key(environ: Mapping[str, str], variable: str | None, required: bool) -> str:
    key = environ.get(variable or "", "").strip()
    if required and not key:
        # What was typed is not repeated, as it may be the key itself.
        raise InputError("--api-key-env names a variable that is empty or not set. Give its name, with no $.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"the key in {variable} holds a line break or a character that is not ASCII")
    return key
