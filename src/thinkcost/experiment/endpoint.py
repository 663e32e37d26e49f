"""The server's address, the API key that is sent to it, and removing keys from logs and messages."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from thinkcost.errors import InputError
from thinkcost.experiment.hidden_values import HIDDEN

# Without --api-key-env, a key is sent only to its own provider, and only over https.
_KEY_VARIABLES = {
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
_MIN_KEY_LENGTH = 16  # shorter keys, such as vLLM's EMPTY, can be ordinary words in a reply
_KEY_LIKE = re.compile(rf"[\w+/=.~-]{{{_MIN_KEY_LENGTH},}}", re.ASCII)
_KEY_END = 8  # characters. A server may shorten a key that it repeats
_LOOPBACK = re.compile(r"^(https?://)(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(?=/|$)")


class Endpoint:
    def __init__(self, base_url: str | None, api_key_env: str | None, environ: Mapping[str, str]) -> None:
        env_url = _parse_url(environ.get("OPENAI_BASE_URL", ""))
        url = _parse_url(base_url) if base_url else env_url
        if url is None:
            raise InputError("--base-url must be the server's address, such as http://localhost:8000/v1")
        self.host = host = url.hostname or ""
        provider_variable = _KEY_VARIABLES.get(host) if url.scheme == "https" and url.port in (None, 443) else None
        is_env_server = env_url is not None and _origin(env_url) == _origin(url)
        self.uses_openai_env = is_env_server or provider_variable == "OPENAI_API_KEY"  # may get the OPENAI_* variables
        candidates = [name for name in (provider_variable, "OPENAI_API_KEY" if self.uses_openai_env else None) if name]
        self._key_variable = api_key_env or next((name for name in candidates if environ.get(name)), provider_variable)
        key = _read_key(environ, self._key_variable, required=bool(api_key_env))
        self.authorization = f"Bearer {key}" if key else None
        login = [unquote(part or "") for part in (url.username, url.password)]
        if any(login) and not api_key_env:
            key, self._key_variable = base64.b64encode(":".join(login).encode()).decode(), None
            self.authorization = f"Basic {key}"

        path = url.path.rstrip("/").removesuffix("/chat/completions")
        self.url = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{path}"
        self.query = dict(parse_qsl(url.query))
        openai_hosts = ("api.openai.com", ".openai.azure.com", ".cognitiveservices.azure.com")
        self.cap_field = "max_completion_tokens" if host.endswith(openai_hosts) else "max_tokens"

        self._secrets: list[str] = []
        self._keys: list[str] = []  # the parts of those that cannot be ordinary words
        in_path = [part for part in path.split("/") if len(part) >= _MIN_KEY_LENGTH]  # a proxy's key
        self.hide([key, login[1] or login[0], *in_path])
        self.public_url = self.url.removesuffix(path) + self._without_secrets(path)  # safe for logs and messages
        self.hide(self.query.values())

    def hide(self, secrets: Iterable[str]) -> None:
        """Keep these out of messages and replies too, also as JSON and Python escape them."""
        forms = {form for each in secrets if each.strip() for form in (each, json.dumps(each)[1:-1], repr(each)[1:-1])}
        self._secrets = sorted({*self._secrets, *forms}, key=len, reverse=True)
        self._keys = sorted({key for each in self._secrets for key in _KEY_LIKE.findall(each)}, key=len, reverse=True)

    def redact(self, message: str) -> str:
        """Remove secrets from an error message, including partly masked ones such as OpenAI's `sk-ab***cd`."""
        signs = ["***", *(end for key in self._keys for end in (key[:_KEY_END], key[-_KEY_END:]))]
        words = self._without_secrets(message).split()
        return " ".join(HIDDEN if any(sign in word for sign in signs) else word for word in words)

    def redact_reply(self, text: str | None) -> str | None:
        for key in self._keys:
            text = text and text.replace(key, HIDDEN)
        return text

    def _without_secrets(self, text: str) -> str:
        for secret in (each for each in self._secrets if each in text):
            long = len(secret) >= _MIN_KEY_LENGTH
            text = re.sub(re.escape(secret) if long else rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
        return text

    def key_advice(self) -> str:
        if self.authorization:
            return f"Check the key in {self._key_variable or 'the URL'}."
        start = f"Set {self._key_variable}, or name" if self._key_variable else "Name"
        return f"No key was sent. {start} the variable that holds one with --api-key-env."


def same_server(first: str, second: str) -> bool:
    """Compare two URLs, ignoring the port of a local server: it can change after a restart."""
    return _LOOPBACK.sub(r"\1", first) == _LOOPBACK.sub(r"\1", second)


def _parse_url(address: str) -> SplitResult | None:
    try:
        url = urlsplit(address.strip())
        return url if url.scheme in ("http", "https") and url.hostname and url.port != 0 else None
    except ValueError:
        return None


def _origin(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)


def _read_key(environ: Mapping[str, str], variable: str | None, required: bool) -> str:
    key = environ.get(variable or "", "").strip()
    if required and not key:
        # The user may have typed the key itself, so the message does not repeat it.
        raise InputError("--api-key-env names a variable that is empty or not set. Give its name, with no $.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"the key in {variable} holds a line break or a character that is not ASCII")
    return key
