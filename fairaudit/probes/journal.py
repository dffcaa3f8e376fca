"""Keeps each reply on disk as it arrives, so that a rerun asks only for what is missing."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from fairaudit.io.outputs import Output, writing


class _Entry(msgspec.Struct):
    call: str
    reply: str


def journal_output(out: Path) -> Output:
    """The journal that goes with a file of answers."""

    def is_journal(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(10) == b'\n{"call":"'

    return Output(out.with_name(f"{out.name}.calls.jsonl"), "a journal of calls", is_journal)


def call_key(identity: str | None, text: str) -> str:
    return sha256(f"{identity}\0{text}".encode(errors="replace")).hexdigest()[:32]


class Journal:
    """Replies by their call's key. With no path, they are only held in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.replies = path, dict[str, str]()
        if path and path.exists():
            with writing(path), path.open("rb") as lines:
                for line in lines:
                    with suppress(msgspec.DecodeError, UnicodeError):  # A kill may cut one short.
                        entry = msgspec.json.decode(line, type=_Entry)
                        self.replies[entry.call] = entry.reply

    def add(self, replies: Mapping[str, str]) -> None:
        self.replies.update(replies)
        if self.path:
            # Each entry opens its own line, so none is joined to one that was cut short.
            lines = (b"\n" + msgspec.json.encode(_Entry(*entry)) for entry in replies.items())
            with writing(self.path):
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("ab") as file:
                    file.write(b"".join(lines))
