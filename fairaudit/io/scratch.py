"""Private folders for temporary copies, which may hold personal data and must not stay behind."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from fairaudit.errors import InputError

# A full disk, a user's quota, and a limit on the size of a file.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PREFIX = "fairaudit-"
# Tells our folders from a user's of a like name. The process that uses one keeps this locked.
_LOCK = ".fairaudit-lock"

_folders: WeakKeyDictionary[ExitStack, Path] = WeakKeyDictionary()


def scratch_file(cleanup: ExitStack, suffix: str = "") -> Path:
    """A new temporary path, removed when `cleanup` closes. One stack's paths share a lock."""
    try:
        if cleanup not in _folders:
            _folders[cleanup] = cleanup.enter_context(scratch_folder())
        return Path(tempfile.mkdtemp(dir=_folders[cleanup]), f"copy{suffix}")
    except OSError as error:
        raise _no_room(error.strerror) from error


@contextmanager
def needing_room() -> Iterator[None]:
    """Turn a full disk into a clear InputError. DuckDB reports one only in its message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        for reason in map(os.strerror, _NO_ROOM):
            if reason in str(error):
                raise _no_room(reason) from error
        raise


def _no_room(reason: str | None) -> InputError:
    return InputError(
        f"The disk has no room for a temporary copy of the data ({reason}). Free some space, or "
        "set TMPDIR to a folder that has it."
    )


def temporary_root() -> Path:
    """The folder for temporary files. Python would pass over a bad TMPDIR without a word."""
    return Path(os.environ.get("TMPDIR") or tempfile.gettempdir()).absolute()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that only this user can read, and that goes when the block ends."""
    remove_abandoned_scratch()
    with ExitStack() as stack:
        try:
            private = tempfile.TemporaryDirectory(prefix=_PREFIX, dir=temporary_root())
        except OSError as error:
            raise InputError(
                f"This run needs a temporary folder, and TMPDIR is '{os.getenv('TMPDIR', '')}' "
                f"({error.strerror}). Set it to a folder that exists and that you can write to."
            ) from error
        folder = Path(stack.enter_context(private))
        # It takes its name once it is locked, so no other run can find it unlocked.
        unnamed = folder / "lock"
        if _locked(stack.enter_context(unnamed.open("wb")).fileno()):
            unnamed.rename(folder / _LOCK)
        yield folder


def remove_abandoned_scratch() -> None:
    """Remove the folders of runs that were killed. The system frees a dead process's locks."""
    with suppress(OSError):  # There may be no temporary folder at all.
        for lock in temporary_root().glob(f"{_PREFIX}*/{_LOCK}"):
            with suppress(OSError):  # Another user's, or another run has just removed it.
                _remove_if_unlocked(lock)


def _remove_if_unlocked(lock: Path) -> None:
    if sys.platform != "win32" and lock.stat().st_uid == os.getuid() and lock.is_file():
        with lock.open("r+b") as file:
            if _locked(file.fileno()):
                shutil.rmtree(lock.parent)


def _locked(descriptor: int) -> bool:
    """Take a file's lock. False if it is held, or if the system has no such locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
