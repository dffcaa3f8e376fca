"""The ends of a text file, and a plain copy of it."""

import codecs
from itertools import islice
from pathlib import Path

from fairaudit.errors import InputError
from fairaudit.io.outputs import encoding_of
from fairaudit.wording import quoted

_HEAD_BYTES = 256 * 1024
_TAIL_BYTES = 16 * 1024


def head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def last_line(path: Path, longest: int) -> bytes | None:
    """The last that holds more than separators; None if it is over `longest` bytes."""
    size = path.stat().st_size
    with path.open("rb") as file:
        for reach in (_TAIL_BYTES, longest):
            file.seek(max(size - reach, 0))
            lines = file.read().rstrip(b",;|\t \r\n").splitlines()
            if len(lines) != 1 or size <= reach:
                return lines[-1].replace(b"\0", b"") if lines else b""
    return None


def starts_as_utf8(path: Path, encoding: str | None) -> bool:
    start = head(path)
    if len(start) == _HEAD_BYTES and b"\0" not in start:
        # A character cut in two would make UTF-8 look like another encoding.
        start = start.rstrip(bytes(range(128, 256)))
    return (encoding or encoding_of(start)) == "utf_8"


def copy_plainly(path: Path, copy: Path, encoding: str | None, shown: Path) -> None:
    """As UTF-8 with one kind of line end, and with lines of nothing but spaces emptied."""
    encoding = encoding or encoding_of(_telling_sample(path))
    if not encoding:
        raise InputError(
            f"{shown} is not a table, or not in UTF-8, UTF-16 or Windows-1252. "
            "For other text, name its encoding with --encoding or `encoding:` in the spec."
        )
    try:
        with (
            path.open(encoding=codecs.lookup(encoding).name) as lines,
            copy.open("w", encoding="utf-8", newline="") as plain,
        ):
            plain.writelines(
                line.removeprefix("\ufeff") if line.strip(" \t\n\xa0\x1a") else "\n"
                for line in lines
            )
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{shown} cannot be read as {quoted(encoding)}. Name its encoding, such as utf-8, "
            "utf-16 or windows-1252, with --encoding or `encoding:` in the spec."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot make a temporary copy of {shown}: {error.strerror}.") from error


def _telling_sample(path: Path) -> bytes:
    """Lines of plain ASCII say nothing about the encoding, however many come first."""
    start = head(path)
    if b"\0" in start:
        return start
    with path.open("rb") as lines:
        return b"".join(islice((line for line in lines if not line.isascii()), 1000))
