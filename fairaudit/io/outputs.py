"""Checks a run's outputs against its inputs before any work, and writes them atomically."""

import glob
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatch
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from fairaudit.errors import InputError
from fairaudit.io.text import expanded

# How each kind of output starts. Markdown of 0.1.0 has only its start to be known by.
OUTPUT_STARTS = {
    "html": rb"<!doctype html>.{,200}content=\"default-src 'none';.{,300}href=\"data:,\">",
    "junit": rb'<\?xml [^>]*>\s*<testsuites name="fairaudit"',
    "markdown": rb"## (Fairness audit|Change in fairness|Mitigation report|Where the gap .{10})"
    rb"\s+(\*\*(PASSED|FAILED|NOT JUDGED)\*\* |.*### Metric: |.*### Findings, largest first)",
    "model": rb'{"format_version":\d+,"sha256":"\w{64}","model":',
}
# Reports, models and specs, which are passed over when a folder or a glob is read.
_SPEC_SUFFIXES = (".yaml", ".yml")
_NO_DATA_SUFFIXES = (".json", ".html", ".md", ".xml", *_SPEC_SUFFIXES)


class Output(NamedTuple):
    """A file that a run will write."""

    path: Path
    kind: str  # For messages, such as "a JSON report".
    is_earlier: Callable[[Path], bool]  # Whether an existing file is an output of this kind.


def check_outputs(
    outputs: Iterable[Output], inputs: Iterable[str | os.PathLike[str]], force: bool = False
) -> None:
    """Refuse any output that would destroy something, or that cannot be written.

    An input is a file, a folder, a glob or - for standard input. `force` lets an output replace a
    file of another kind, but never an input."""
    files = [output for output in outputs if not is_stream(output.path)]
    paths = list(map(expanded, inputs))
    for one, other in combinations(files, 2):
        first, second = _real(one.path), _real(other.path)
        nested = first in second.parents or second in first.parents
        if nested or (first == second and one.kind != other.kind):
            raise InputError(
                f"{one.path} is for {one.kind}, and {other.path} for {other.kind}, which cannot "
                "have the same path. Give each its own."
            )
    for output in files:
        with writing(output.path):
            _check(output, paths, force)


def same_file(one: Path, other: Path) -> bool:
    """Whether both exist and are one file, through links of either kind."""
    try:
        return one.samefile(other)
    except OSError:
        return False


def _check(output: Output, inputs: list[Path], force: bool) -> None:
    path = output.path
    redirected = Path("-") in inputs and _is_standard_input(path)
    if redirected or any(same_file(path, given) for given in inputs):
        raise InputError(f"{path} is an input of this run. Choose another output path.")
    _refuse_unwritable(path)
    destroys = path.exists() and path.stat().st_size and not output.is_earlier(path)
    would_be_read = path.suffix.lower() not in _NO_DATA_SUFFIXES
    if would_be_read or (destroys and path.suffix.lower() not in _SPEC_SUFFIXES):
        for given in inputs:
            if not os.path.isfile(given) and _is_among(path, given):  # noqa: PTH113 (never raises)
                raise InputError(
                    f"{path} is within {given}, which is an input of this run. Choose an output "
                    "path outside it."
                )
    if destroys and not force:
        raise InputError(
            f"{path} exists and is not {output.kind}. Choose another path, or replace it with "
            "--force (force=True in Python)."
        )


def _is_standard_input(path: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):  # No such file, or no standard input.
        return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    return False


def _is_among(output: Path, given: Path) -> bool:
    """Whether a folder or a glob takes in `output`, now or once that is written."""
    if given.is_dir():
        pattern = (*Path(glob.escape(str(_real(given)))).parts, "**", "*")
    else:
        pattern = _real(given).parts
    as_named = _real(output.parent) / output.name
    return _matches(as_named.parts, pattern) or _matches(_real(output).parts, pattern)


def _matches(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether a path matches a glob: ** spans folders, and no wildcard matches a hidden name."""
    if not pattern or not parts:
        return not pattern  # A matched folder brings its files with it.
    if parts[0].startswith(".") and not pattern[0].startswith("."):
        return False
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    alike = parts[0] == pattern[0] or fnmatch(parts[0], pattern[0])
    return alike and _matches(parts[1:], pattern[1:])


def _refuse_unwritable(path: Path) -> None:
    target = _real(path)
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is a folder or is read-only. Choose another.")
    folder = next(parent for parent in target.parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links.


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe. Those are written directly, and never replaced."""
    with writing(path):
        return path.is_char_device() or path.is_fifo()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Fix that or choose another path."
        ) from error


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only once it is complete.

    A `private` file is never readable by anyone but its owner.
    """
    with writing(path):
        if is_stream(path):
            yield path
            return
        target = _real(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
        _remove_abandoned_drafts(target)
        try:
            draft.touch(0o600 if private else 0o666)
            if target.is_file() and not private:
                draft.chmod(target.stat().st_mode)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _remove_abandoned_drafts(target: Path) -> None:
    """Remove the drafts of killed processes. Only POSIX can ask whether a process still runs."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.*.draft"):
        if os.name == "posix" and (process := draft.suffixes[-2][1:]).isdecimal():
            try:
                os.kill(int(process), 0)
            except ProcessLookupError:
                draft.unlink(missing_ok=True)
            except (PermissionError, OverflowError):
                continue


def write_text(path: Path, text: str) -> None:
    write_texts({path: text})


def write_texts(texts: Mapping[Path, str | bytes]) -> None:
    """Write several files, replacing none of them until all are complete."""
    with ExitStack() as drafts:
        for path, text in texts.items():
            draft = drafts.enter_context(replacing(path))
            draft.write_bytes(text) if isinstance(text, bytes) else draft.write_text(text, "utf-8")
