"""A Stata, SPSS or SAS file, written out as CSV so that it is read like any other table."""

import csv
import struct
from collections.abc import Iterator, Mapping
from itertools import count
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

from fairaudit.errors import InputError, missing_extra
from fairaudit.io.source import Copied, ReadOptions, Synonyms
from fairaudit.values import gives_no_answer, name_key, tidy, value_key

# Each chunk is read from the file's start, so they are large. This takes about 200 MB.
_CHUNK_CELLS = 4_000_000
# With no more unlabelled codes, a column may be an outcome, where "Declined" is an answer.
_MOST_UNLABELLED_CATEGORIES = 10
_TRANSPORT_RECORD_BYTES = 80


def copy_labelled(reader: str, path: Path, copy: Path, options: ReadOptions, shown: Path) -> Copied:
    """Copy the file to CSV, with categories as their labels and declared missing values blank.

    `reader` names the function of pyreadstat that reads this kind of file.
    """
    try:
        import pyreadstat
    except ImportError as error:
        task = f"{shown} is a Stata, SPSS or SAS file. Reading it"
        raise missing_extra("stata-spss-sas", task) from error
    if reader == "read_xport":
        _check_transport_file(path, shown)
    try:
        return Copied("", _copy(getattr(pyreadstat, reader), path, copy, options), {})
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        raise InputError(
            f"Cannot read {shown} ({str(error).rstrip('.')}). If it is "
            "damaged or cut short, save it again; if its text is the trouble, try --encoding."
        ) from error


def _copy(read: Any, path: Path, copy: Path, options: ReadOptions) -> Synonyms:
    _, about = read(path, metadataonly=True, output_format="dict", encoding=options.encoding)
    names = about.column_names
    labels = {
        name: {_text(code): tidy(label) for code, label in codes.items() if tidy(label)}
        for name, codes in about.variable_value_labels.items()
    }
    numeric = set(map(name_key, options.numeric))
    categories: set[str] | None = None
    with copy.open("w", encoding="utf-8", newline="") as plain:
        writer = csv.writer(plain, lineterminator="\n")
        writer.writerow(names)
        for chunk in _chunks(read, path, about, options.encoding):
            if categories is None:
                categories = {
                    name
                    for name in labels
                    if name_key(name) not in numeric and _is_category(chunk[name], labels[name])
                }
                replacements = {
                    name: by_code if name in categories else _non_answers(chunk[name], by_code)
                    for name, by_code in labels.items()
                }
            for name, by_code in replacements.items():
                chunk[name] = [by_code.get(code, code) for code in chunk[name]]
            writer.writerows(zip(*(chunk[name] for name in names), strict=True))
    return {name: _synonyms(labels[name], name in (categories or ())) for name in labels}


def _chunks(
    read: Any, path: Path, about: Any, encoding: str | None
) -> Iterator[dict[str, list[str]]]:
    rows = max(_CHUNK_CELLS // max(about.number_columns, 1), 1)
    for offset in count(0, rows):
        columns, _ = read(
            path, row_offset=offset, row_limit=rows, output_format="dict", encoding=encoding
        )
        for name, values in columns.items():
            as_text = _float32_text if about.readstat_variable_types[name] == "float" else _text
            columns[name] = list(map(as_text, values))
        yield columns
        if len(next(iter(columns.values()), ())) < rows:
            return


def _is_category(codes: list[str], labels: Mapping[str, str]) -> bool:
    """Whether most codes have a label. An amount may have a few, such as "90 or older"."""
    present = set(codes) - {""}
    return len(present - labels.keys()) < len(present & labels.keys())


def _non_answers(codes: list[str], labels: Mapping[str, str]) -> dict[str, str]:
    """Map to blank an amount's codes labelled like "Refused", even if not declared missing."""
    if len(set(codes) - labels.keys()) <= _MOST_UNLABELLED_CATEGORIES:
        return {}
    return {code: "" for code, label in labels.items() if _says_unknown(value_key(label))}


def _says_unknown(key: str) -> bool:
    return key != "none" and gives_no_answer(key)  # "None" is the usual label of a real 0.


def _synonyms(labels: Mapping[str, str], written_as_labels: bool) -> dict[str, str]:
    pairs = labels.items() if written_as_labels else [(b, a) for a, b in labels.items()]
    written = {value_key(text) for _, text in pairs}
    # Where the code 1 has the label "2", a spec's 2 means what the report shows.
    return {other: text for other, text in pairs if value_key(other) not in written}


def _text(value: Any) -> str:
    if isinstance(value, float):
        if value != value:
            return ""
        return str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else str(value)


def _float32_text(value: Any) -> str:
    """A float32's shortest text. Written in full, 0.7 would fall below a threshold of 0.7."""
    if not isinstance(value, float) or value != value or value.is_integer():
        return _text(value)
    stored = struct.pack("f", value)
    spellings = (f"{value:.{digits}g}" for digits in range(6, 10))
    return next(text for text in spellings if struct.pack("f", float(text)) == stored)


def _check_transport_file(path: Path, shown: Path) -> None:
    """Refuse an .xpt file that is cut short or holds several tables. pyreadstat would not."""
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
        if len(content) % _TRANSPORT_RECORD_BYTES:
            raise InputError(f"{shown} is damaged or cut short. Export it again.")
        member = b"HEADER RECORD*******MEMB"
        if content.find(member) != content.rfind(member):
            raise InputError(f"{shown} holds several data sets. Export each to a file of its own.")
