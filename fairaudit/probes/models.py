"""The black box: a function, a command or an endpoint, each asked for replies to texts."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from hashlib import file_digest
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from fairaudit.errors import InputError, first_line, missing_extra
from fairaudit.wording import counted, listing, quoted

KEY_VARIABLE = "OPENAI_API_KEY"
_TEXTS_A_BATCH = 32
_LONGEST_ERROR = 300


class CallError(Exception):
    """One call gave no reply, though another try may."""


class BusyError(CallError):
    """The server asks for fewer calls."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = seconds


class BlackBox(NamedTuple):
    name: str  # For reports, so it holds no secret.
    # Replies are kept under it, so it changes with the model. None where that cannot be seen.
    identity: str | None
    ask: Callable[[list[str]], list[str]]
    batch: int = 1
    workers: int = 1
    files: Iterable[Path] = ()


def function_box(function: Callable[[list[str]], Any], name: str = "") -> BlackBox:
    """It takes a list of texts and returns a list of as many answers."""
    name = name or getattr(function, "__name__", type(function).__name__)

    def ask(texts: list[str]) -> list[str]:
        try:
            answers = function(texts)
            listed = None if isinstance(answers, str | Mapping) else list(answers)
        except (Exception, SystemExit) as error:  # Its exit code must not pass for a verdict.
            raise InputError(
                f"{name} raised {type(error).__name__}: {_short(error)}. It is given a list of "
                "texts, and must return a list of answers."
            ) from error
        if listed is None or len(listed) != len(texts):
            got = (
                f"a {type(answers).__name__}" if listed is None else counted(len(listed), "answer")
            )
            raise InputError(f"{name} gave {got} for {len(texts)} texts. Return one for each.")
        for fields in (answer for answer in listed if isinstance(answer, Mapping)):
            raise InputError(
                f"{name} gave {listing(fields)} for one text. Return just one of them."
            )
        return list(map(_as_reply, listed))

    return BlackBox(name, None, ask, _TEXTS_A_BATCH)


def imported_box(target: str) -> BlackBox:
    """MODULE:FUNCTION, from the working folder or a .py file. Any edit makes it another model."""
    module, _, name = target.rpartition(":")
    if not (module and name):
        raise InputError(
            f"Write --call MODULE:FUNCTION, such as scorer:score, not {quoted(target)}."
        )
    folder = Path.cwd()
    if module.endswith(".py"):
        folder, module = Path(module).absolute().parent, Path(module).stem
    sys.path.insert(0, str(folder))
    try:
        loaded = import_module(module)
        function: Any = reduce(getattr, name.split("."), loaded)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {target}: {_short(error)}. Correct --call.") from error
    paths = {
        Path(getattr(one, "__dict__", {}).get("__file__") or "") for one in [*sys.modules.values()]
    }
    ours = Path(__file__).parents[1]
    own = {
        path
        for path in paths
        if path.is_relative_to(folder) and not path.is_relative_to(ours)
        if "site-packages" not in path.parts and not path.is_relative_to(sys.prefix)
    }
    files = sorted(filter(Path.is_file, {*own, Path(loaded.__file__ or "")}))
    box = function_box(function, f"{module}:{name}")
    return box._replace(identity=_identity(target, files), files=files)


def command_box(command: str, timeout: float) -> BlackBox:
    """It runs once for each text, which it reads from standard input. No shell is involved."""
    try:
        program, *arguments = words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"Cannot read --command {quoted(command)}. Check its quotes.") from error

    def ask(texts: list[str]) -> list[str]:
        try:
            done = subprocess.run(
                words, input=texts[0].encode(), capture_output=True, timeout=timeout
            )
        except subprocess.TimeoutExpired as error:
            raise CallError(f"no reply within --timeout {timeout:g}") from error
        except OSError as error:
            raise InputError(f"Cannot run {quoted(program)}: {error.strerror}.") from error
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise CallError(f"exit code {done.returncode}: {said}"[:_LONGEST_ERROR].rstrip(": "))
        return [_as_reply(done.stdout.decode(errors="replace"))]

    files = [Path(word) for word in (program, *arguments) if os.path.isfile(word)]  # noqa: PTH113
    # Its other arguments may hold a key.
    name = " ".join(dict.fromkeys(path.name for path in (Path(program), *files)))
    return BlackBox(name, _identity(command, files), ask, workers=4, files=files)


def endpoint_box(url: str, llm: str, parameters: Mapping[str, Any], timeout: float) -> BlackBox:
    """A chat model behind OpenAI's protocol. Redirects and proxies would lead elsewhere."""
    try:
        import openai
    except ImportError as error:
        raise missing_extra("llm", "Calling an endpoint") from error
    url, key = (
        url.rstrip("/").removesuffix("/chat/completions"),
        os.environ.get(KEY_VARIABLE, "").strip(),
    )
    host = None
    with suppress(ValueError):
        parts = urlsplit(url)
        host = parts.scheme in ("http", "https") and parts.port != 0 and parts.hostname
    if not host:
        raise InputError("--endpoint is a whole address, such as http://localhost:8000/v1.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
    client = openai.OpenAI(
        api_key=key or "none",
        base_url=url,
        timeout=timeout,
        max_retries=0,  # The caller's retries make every worker wait.
        http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=False),
    )

    def hidden(text: str) -> str:
        """Servers quote a key that they refuse. A short one is a stand-in, such as "no"."""
        return text.replace(key, "[key]") if len(key) >= 8 else text

    def ask(texts: list[str]) -> list[str]:
        body = {"model": llm, "messages": [{"role": "user", "content": texts[0]}], **parameters}
        try:
            answer = client.post("/chat/completions", cast_to=object, body=body)
            message = answer["choices"][0]["message"]  # type: ignore[index]
            content = message.get("content") or message.get("refusal")
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            return [hidden(_as_reply(content))]
        except openai.APIStatusError as error:
            said = f"status {error.status_code}: {hidden(error.response.text)}"
            return [_refusal(error, " ".join(said.split())[:_LONGEST_ERROR], host)]
        except openai.APIConnectionError as error:
            raise CallError(error.message.rstrip(".").lower()) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CallError("the response is not the JSON of a chat completion") from None

    identity = _identity(f"{url} {llm} {sorted(parameters.items())}", [])
    return BlackBox(f"{llm} at {host}", identity, ask, workers=8)


def _refusal(error: Any, said: str, host: object) -> str:
    """A filter's refusal is the model's reply. Any other error is raised."""
    if error.code in ("content_filter", "content_policy_violation"):
        return "Refused by a content filter"
    if error.status_code == 429 and error.code != "insufficient_quota":
        with suppress(ValueError):
            raise BusyError(said, float(error.response.headers.get("retry-after", ""))) from None
        raise BusyError(said, None) from None
    if error.status_code in (401, 402, 403, 404, 429) or error.status_code < 400:
        fix = f"Check --endpoint, --llm and the key in {KEY_VARIABLE}"
        raise InputError(f"{host} answered with {said}. {fix}.") from None
    raise CallError(said) from None


def _as_reply(answer: Any) -> str:
    if getattr(answer, "ndim", None) == 0:  # A scalar of numpy's or of PyTorch's.
        answer = answer.item()
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    text = "" if answer is None else str(answer)
    return text.encode(errors="replace").decode().replace("\0", "").strip()


def _identity(settings: str, files: Iterable[Path]) -> str:
    for path in files:
        with path.open("rb") as file:
            settings += file_digest(file, "sha256").hexdigest()
    return settings


def _short(error: BaseException) -> str:
    return first_line(error)[:_LONGEST_ERROR].rstrip(".")
