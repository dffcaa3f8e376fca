"""Writing outputs safely."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from fairaudit.errors import InputError


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input of this run. Choose another output path.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only once it is complete."""
    try:
        if path.is_char_device() or path.is_fifo():
            yield path  # Renaming onto /dev/null or a pipe would destroy it.
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
        _remove_abandoned_drafts(target)
        try:
            draft.touch()
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Fix that or choose another path."
        ) from error


def _remove_abandoned_drafts(target: Path) -> None:
    """A killed process cannot remove its own. Only POSIX can ask whether one still runs."""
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


def write_texts(texts: Mapping[Path, str]) -> None:
    """None takes its place until all are complete."""
    with ExitStack() as drafts:
        for path, text in texts.items():
            drafts.enter_context(replacing(path)).write_text(text, encoding="utf-8")
