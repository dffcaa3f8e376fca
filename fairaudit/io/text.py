"""Bytes as text: a small file decoded whole, and a large one copied as plain UTF-8."""

import codecs
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from fairaudit.errors import InputError
from fairaudit.wording import quoted

_HEAD_BYTES = 256 * 1024
_TAIL_BYTES = 16 * 1024
# Read in another encoding, each accented letter of UTF-8 becomes two or more.
_MAYBE_UTF8 = re.compile(r"[A-Za-z]{0,20}[^\0-\x7f]{2}[^\0-@|]*")


def expanded(name: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on '~$lock.csv')


def decoded(content: bytes) -> str:
    """The text of a spec or a report."""
    return content.decode(_encoding_of(content)).removeprefix("\ufeff")


def head(path: Path, offset: int = 0, size: int = _HEAD_BYTES) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(size)


def opening(utf8: Path) -> str:
    """The start of a text file, in which to look for its header."""
    return head(utf8).decode("utf_8_sig", "replace")


def tail(path: Path) -> bytes:
    return head(path, max(path.stat().st_size - _TAIL_BYTES, 0))


def lines_with(path: Path, words: tuple[bytes, ...], most_bytes: int) -> Iterator[bytes]:
    """The lines that hold one of the words, near enough the start, and in no set order."""
    with path.open("rb") as file:
        while file.tell() < most_bytes and (block := file.read(_HEAD_BYTES)):
            block += file.readline(_HEAD_BYTES)
            # Looking for one letter is many times quicker than looking for a word.
            for word in (w for w in words if all(letter in block for letter in w)):
                end = 0
                while (position := block.find(word, end)) >= 0:
                    start = block.rfind(b"\n", 0, position) + 1
                    end = block.find(b"\n", position) + 1 or len(block)
                    yield block[start:end]


def last_line(path: Path, longest: int) -> bytes | None:
    """The last line that holds more than separators; None if it is over `longest` bytes."""
    size = path.stat().st_size
    with path.open("rb") as file:
        for length in (_TAIL_BYTES, longest):
            file.seek(max(size - length, 0))
            lines = file.read().rstrip(b",;|\t \r\n").splitlines()
            if len(lines) != 1 or size <= length:
                return lines[-1].replace(b"\0", b"") if lines else b""
    return None


def starts_as_utf8(path: Path, encoding: str | None) -> bool:
    """Whether DuckDB can try the file as it stands. It checks the rest as it reads."""
    start = head(path)
    try:
        codecs.utf_8_decode(start)  # This allows a character that is cut off at the end.
        return b"\0" not in start and codecs.lookup(encoding or "utf-8").name == "utf-8"
    except (LookupError, ValueError):
        return False


def copy_plainly(path: Path, copy: Path, encoding: str | None, shown: Path) -> None:
    """Copy text as UTF-8 with one kind of line end, emptying lines of nothing but spaces."""
    try:
        encoding = encoding or _encoding_of(_telling_sample(path))
        with (
            path.open(encoding=codecs.lookup(encoding).name) as lines,
            copy.open("w", encoding="utf-8", newline="") as plain,
        ):
            for line in lines:
                if not (line.isascii() or lines.encoding.startswith("utf")):
                    line = _MAYBE_UTF8.sub(lambda word: _mended(word[0]), line)
                plain.write(line.removeprefix("\ufeff") if line.strip(" \t\n\xa0\x1a") else "\n")
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"{shown} cannot be read as {quoted(encoding or 'text')}. Name its encoding, such as "
            "utf-8, utf-16 or windows-1252, with --encoding or `encoding:` in the spec."
        ) from error
    if b"\0" in head(copy).partition(b"\n")[0]:
        raise InputError(
            f"{shown} is not a table, or not in UTF-8, UTF-16 or Windows-1252. For other text, "
            "name its encoding, such as utf-16-le, with --encoding or `encoding:` in the spec."
        )


@lru_cache(maxsize=2**16)
def _mended(word: str) -> str:
    """Repair UTF-8 that was read in another encoding, as happens where exports were joined."""
    import ftfy

    return ftfy.fix_encoding(word)


def _encoding_of(content: bytes) -> str:
    import ftfy

    return ftfy.guess_bytes(content)[1]


def _telling_sample(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, however much ASCII comes before it."""
    with path.open("rb") as file:
        while block := file.read(_HEAD_BYTES):
            if not block.isascii():
                # Half a character would make UTF-8 or UTF-16 look like something else.
                rest = file.read(_TAIL_BYTES)
                ends = (n for n in range(0, len(rest), 2) if rest[n : n + 2].isascii())
                return block + rest[: next(ends, len(rest))]
    return b""
