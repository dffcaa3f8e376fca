"""Which files a path means. Each one found is listed, is known to be no data, or stops the run."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from itertools import takewhile
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from fairaudit.errors import InputError
from fairaudit.io.file_formats import TABLE_SUFFIXES, is_archive, unpack_archive
from fairaudit.io.outputs import OUTPUT_STARTS
from fairaudit.io.scratch import scratch_file
from fairaudit.io.source import DataFile
from fairaudit.io.text import head

STANDARD_INPUT = "-"

# Hidden folders, and those where an unfinished job or an archiver keeps its own files.
_FOLDER_WITHOUT_DATA = re.compile(r"\..*|_temporary|_te?mp|_logs|__macosx|__pycache__")
_FILE_WITHOUT_DATA = re.compile(
    r"""
      \..* | thumbs\.db | desktop\.ini                                     # hidden
    | _success.* | _(common_)?metadata | _(committed|started)_.*           # markers
    | .*(\.crc|\.done|\.md5|\.sha256|_\$folder\$)
    | ~\$.* | .*\.lock                                                     # lock files
    | _?(read_?me|licen[cs]e)(\.(txt|rst|pdf|html|docx))? | .*\.md         # documents
    | .*\.ya?ml                                                            # specs
    """,
    re.VERBOSE,
)
# A JSON report is known by its first keys, since data may have a schema_version too.
_JSON_REPORT = (
    rb'{\s*"schema_version":\s*\d+,\s*'
    rb'("rows":\s*{\s*"read"|"decision":\s*{\s*"metric"|"passed":\s*\w+,\s*"verdict")'
)
_OUR_OUTPUTS = {
    ".json": (_JSON_REPORT, OUTPUT_STARTS["model"]),
    ".xml": (OUTPUT_STARTS["junit"],),
    ".html": (OUTPUT_STARTS["html"],),
}
# These tables keep the files of their earlier versions, and a log of which ones still count.
TABLE_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json": "an Iceberg table",
    "_spark_metadata": "the output of a Spark stream",
}
_FORMAT = re.compile(f"({'|'.join(map(re.escape, TABLE_SUFFIXES))})+$", re.IGNORECASE)
_NO_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Listing(NamedTuple):
    """What a path stands for."""

    stored: list[Path]  # As the user has them, so an archive is one.
    tables: list[DataFile]
    skipped: int  # Files that hold no data, such as markers and readmes.


def list_files(path: Path, cleanup: ExitStack) -> Listing:
    """The tables at a file, a folder, a glob, a zip archive or a pipe, in the order of names."""
    if str(path) == STANDARD_INPUT or path.is_fifo():
        name = shown_name(path)
        files, skipped = [DataFile(_copy_of_pipe(path, cleanup), name, name)], 0
    elif path.is_file():
        files, skipped = [DataFile(path, str(path), path.name)], 0
    elif path.is_dir():
        files, skipped = _sort_out(path, list(_walk(path)), path)
    else:
        files, skipped = _matching(path)
    tables = []
    for file in files:
        members, others = _members(file, cleanup) if is_archive(file.path) else ([file], 0)
        if len(files) > 1 and members != [file]:
            members = [member._replace(name=f"{file.name}/{member.name}") for member in members]
        tables += members
        skipped += others
    if not tables:
        raise InputError(f"No data file at {path}. Check the path.")
    return Listing([file.path for file in files], tables, skipped)


def shown_name(path: Path) -> str:
    """What messages call the data at a path."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def is_known_as_no_data(name: PurePath) -> bool:
    """Whether a file's name, below the folder that the user named, shows that it is no table."""
    return bool(
        _FILE_WITHOUT_DATA.fullmatch(name.name.lower())
        or any(_FOLDER_WITHOUT_DATA.fullmatch(folder.lower()) for folder in name.parent.parts)
    )


def is_named_like_a_table(name: PurePath) -> bool:
    """Whether it has a table's ending, or none, as the parts that Hive writes do."""
    return name.suffix.lower() in (*TABLE_SUFFIXES, "")


def table_with_a_log(folder: object, kind: str) -> InputError:
    """The refusal of a folder whose files are not all current."""
    return InputError(
        f"{folder} is {kind}, whose files may hold rows that were removed or replaced. Export its "
        "current rows to Parquet, or load it in Spark and pass the DataFrame."
    )


def _copy_of_pipe(path: Path, cleanup: ExitStack) -> Path:
    """Copy a pipe to a temporary file, since an audit may read the data several times."""
    copy = scratch_file(cleanup)
    pipe = nullcontext(sys.stdin.buffer) if str(path) == STANDARD_INPUT else path.open("rb")
    with pipe as content, copy.open("wb") as kept:
        shutil.copyfileobj(content, kept)
    return copy


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file, also behind links. Unlike a glob, it fails on a folder that it cannot open."""
    if (real := folder.resolve()) in above:
        return
    for entry in folder.iterdir():
        if not entry.is_dir():
            yield entry
        elif not _FOLDER_WITHOUT_DATA.fullmatch(entry.name.lower()):
            yield from _walk(entry, (*above, real))


def _matching(pattern: Path) -> tuple[list[DataFile], int]:
    root = Path(*takewhile(lambda part: glob.escape(part) == part, pattern.parts))
    matches = [Path(name) for name in glob.glob(str(pattern), recursive=True)]  # noqa: PTH207
    # '*.csv' may match a folder that Spark wrote, and 'year=*' matches only folders.
    paths = {path for match in matches for path in (_walk(match) if match.is_dir() else [match])}
    return _sort_out(root, list(paths), root, pattern.suffix.lower())


def _members(archive: DataFile, cleanup: ExitStack) -> tuple[list[DataFile], int]:
    folder = scratch_file(cleanup)
    unpack_archive(archive, folder)
    members, skipped = _sort_out(folder, list(_walk(folder)), Path(archive.shown))
    for member in members:
        if is_archive(member.path):
            raise InputError(f"{member.shown} is an archive inside an archive. Unpack it.")
    if not members:
        raise InputError(f"{archive.shown} holds no table.")
    return [m._replace(partition=(*archive.partition, *m.partition)) for m in members], skipped


def _sort_out(
    root: Path, paths: list[Path], shown: Path, asked_suffix: str = ""
) -> tuple[list[DataFile], int]:
    """The tables under `root` (which the user knows as `shown`), and a count of the rest."""
    _refuse_table_logs(root, paths, shown)
    tables: dict[str, DataFile] = {}
    for path in sorted(paths):
        name = path.relative_to(root)
        if is_known_as_no_data(name) or _is_marker_or_report(path):
            continue
        _refuse_doubtful(path, name, shown / name, asked_suffix)
        file = DataFile(path, str(shown / name), name.as_posix(), _partition(name))
        # A link such as latest.csv must not make its rows count twice.
        tables.setdefault(os.path.realpath(path), file)
    stems: dict[str, DataFile] = {}
    for file in tables.values():
        if (twin := stems.setdefault(_FORMAT.sub("", file.name), file)) != file:
            raise InputError(
                f"{twin.shown} and {file.shown} may be one table in two formats, whose people "
                "would count twice. Pick one with a glob such as '*.csv', or rename one."
            )
    return list(tables.values()), len(paths) - len(tables)


def _refuse_table_logs(root: Path, paths: list[Path], shown: Path) -> None:
    """Refuse files that are part of a table in `TABLE_LOGS`, looking in parent folders too."""
    top = root.absolute()
    holders = {path.absolute().parent for path in paths if path.suffix == ".parquet"}
    for folder in sorted({top, *holders, *(above for path in holders for above in path.parents)}):
        for log, kind in TABLE_LOGS.items():
            if glob.glob(log, root_dir=folder):  # noqa: PTH207 (pathlib would list the folder)
                inside = folder.is_relative_to(top)
                raise table_with_a_log(shown / folder.relative_to(top) if inside else folder, kind)


def _is_marker_or_report(path: Path) -> bool:
    suffix = path.suffix.lower()
    if not path.is_file():
        return False
    if path.stat().st_size == 0:
        # Spark leaves empty parts. Any other empty table may be an export that failed.
        return path.name.startswith("part-") or suffix not in TABLE_SUFFIXES
    if suffix not in _OUR_OUTPUTS:
        return False
    start = head(path, size=1024)
    return any(re.match(pattern, start, re.DOTALL) for pattern in _OUR_OUTPUTS[suffix])


def _refuse_doubtful(path: Path, name: Path, shown: Path, asked_suffix: str) -> None:
    fix = "Move it, or name the files to read with a glob such as '*.csv'."
    if not path.is_file():
        raise InputError(f"{shown} is a broken link, or no ordinary file. {fix}")
    if not is_named_like_a_table(name) and name.suffix.lower() != asked_suffix:
        raise InputError(f"{shown} is not named like a table, and may be a copy or no data. {fix}")
    if any(folder.startswith("_") and "=" not in folder for folder in name.parent.parts):
        raise InputError(
            f"{shown} is in a folder whose name starts with '_', which some tools read and others "
            "skip. Rename or move the folder."
        )


def _partition(name: Path) -> tuple[tuple[str, str | None], ...]:
    """The columns that folders such as year=2025 give to a file, as Hive and Spark write them."""
    pairs = (folder.partition("=") for folder in name.parent.parts)
    return tuple(
        (unquote(key), None if value == _NO_PARTITION_VALUE else unquote(value))
        for key, equals, value in pairs
        if key and equals
    )
