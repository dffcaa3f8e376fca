"""DuckDB databases in memory. Opening one takes longer than auditing a small table."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

# Only a runaway column fills this. DuckDB may not spill to a folder of its own choosing.
MEMORY_MEGABYTES = 1024 + 128 * (os.cpu_count() or 1)

# At most one database that no run is using. It holds no data.
_spare: list[duckdb.DuckDBPyConnection] = []
_lock = threading.Lock()


@contextmanager
def connect(reusable: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection to a database that no other run is using.

    A `reusable` run reads no file, changes no setting and creates only TEMP objects. These go with
    its connection, so its database can serve the next run.
    """
    with _lock:
        database = _spare.pop() if _spare else _open()
    process, is_kept = os.getpid(), False
    try:
        with database.cursor() as connection:
            yield connection.execute("SET enable_progress_bar = false")
        with _lock:
            if is_kept := reusable and not _spare and process == os.getpid():
                _spare.append(database)
    finally:
        if not is_kept:
            database.close()


def open_ahead() -> None:
    """Open the next run's database on another thread, while this one imports modules."""

    def open_spare() -> None:
        with _lock:
            if not _spare:
                _spare.append(_open())

    threading.Thread(target=open_spare).start()


def _open() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": f"{MEMORY_MEGABYTES}MB",
            "temp_directory": "",
        }
    )


def _close_before_fork() -> None:
    """A child would inherit the database without its worker threads."""
    _lock.acquire()
    while _spare:
        _spare.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release
    )
