"""Two files, matched on an id. The first one's rows are audited; its ids may repeat."""

from fairaudit.errors import InputError
from fairaudit.io.source import Column, Setting, Source
from fairaudit.io.sql import literal
from fairaudit.values import MISSING_MARKERS, name_key
from fairaudit.wording import counted, quoted


class JoinedSource(Source):
    def __init__(
        self, setting: Setting, first: Source, second: Source, ids: tuple[str, str]
    ) -> None:
        files = [*first.files, *second.files]
        super().__init__(setting._replace(name=f"{first.name} with {second.name}", files=files))
        self.connection.execute("RESET memory_limit")  # A join must hold one side.
        self._sides = first, second
        self.tables = list(dict.fromkeys([*first.tables, *second.tables]))
        self.skipped_files = first.skipped_files + second.skipped_files
        self.total_rows, self.delimiter = first.total_rows, first.delimiter
        self.margins = first.margins
        for source in (first, second):
            source.expose_every_column()
            source.verify()
        our_id, their_id = first.column(ids[0]), second.column(ids[1])
        ids_of_theirs = second.columns_named(ids[1])
        added = [column for column in second.columns if column not in ids_of_theirs]
        # A column that was left blank for the second file to fill gives way to it.
        filled = {name_key(column.name) for column in added}
        kept = [c for c in first.columns if name_key(c.name) not in filled or _has_value(first, c)]
        selected = [*(f"a.{c.sql}" for c in kept), *(f"b.{c.sql}" for c in added)]
        selected += ["a.source_file", "b.source_file"]
        ours, theirs = _keyed(first, our_id), _keyed(second, their_id)
        [(their_rows, repeats)] = second.rows(
            f"SELECT count(*), count(id) - count(DISTINCT id) FROM {theirs} WHERE is_person"
        )
        if repeats:
            # A form that was sent twice is harmless, unless the run needs an answer that differs.
            added = [
                c._replace(fault=c.fault or _disagreement(second, their_id, theirs, c))
                for c in added
            ]
            repeated = _disagreement(second, their_id, theirs) or ""
            self.merged = dict.fromkeys((column.name for column in added), repeated)
            theirs = f"(FROM {theirs} QUALIFY data_row = min(data_row) OVER (PARTITION BY id))"
        every = [
            *(column._replace(file_sql="our_file") for column in kept),
            *(column._replace(file_sql="their_file") for column in added),
        ]
        self.columns = [column._replace(sql=f"c{index}") for index, column in enumerate(every)]
        pairs = f"{ours} AS a LEFT JOIN {theirs} AS b ON a.id = b.id"
        cells = ", ".join(f"a.{column.sql}::VARCHAR" for column in first.columns)
        is_filled = f"concat({cells}) <> ''"  # An empty row between blocks is nobody to match.
        [(our_rows, matched, matched_ids)] = self.rows(
            f"SELECT count(*), count(b.id), count(DISTINCT b.id) FROM {pairs} "
            f"WHERE a.is_person AND {is_filled}"
        )
        if not matched:
            raise InputError(
                f"No {quoted(our_id.name)} in {first.name} matches a {quoted(their_id.name)} in "
                f"{second.name}. Check that both hold the same kind of id."
            )
        joined = f"(SELECT {', '.join(selected)} FROM {pairs} ORDER BY a.data_row)"
        self.expose(joined, self.columns, ["our_file", "their_file"])
        unused = their_rows - repeats - matched_ids
        self.notes = [
            *first.notes,
            *second.notes,
            f"Joined on {quoted(our_id.name)}: {matched:,} matched; "
            f"{counted(our_rows - matched, 'row')} of the data had no match, so the joined columns "
            f"are blank there; {counted(unused, 'row')} of the joined file had no match.",
        ]
        if repeats:
            self.notes.append(f"{counted(repeats, 'row')} of the joined file repeated an id.")

    def time_zone(self, column: Column) -> str | None:
        side = self._sides[column.file_sql == "their_file"]
        return side.time_zone(side.column(column.name))


def _has_value(source: Source, column: Column) -> bool:
    is_filled = f"{source.is_person} AND trim({column.as_text()}) <> ''"
    return bool(source.rows(f"SELECT 1 FROM {source.view} WHERE {is_filled} LIMIT 1"))


def _keyed(source: Source, column: Column) -> str:
    """SQL for the rows with a normalised id, since 007 is 7 in a sheet and 7.0 in a frame."""
    key = rf"regexp_replace(lower(trim({column.as_text()})), '^0*([0-9]+)(\.0+)?$', '\1')"
    no_ids = ", ".join(map(literal, sorted({*MISSING_MARKERS, column.name.lower()})))
    is_id = f"{source.is_person} AND {key} NOT IN ({no_ids})"
    return (
        f"(SELECT *, CASE WHEN {is_id} THEN {key} END AS id, "
        f"{source.is_person} AS is_person, row_number() OVER () AS data_row, "
        f"{column.file_sql} AS source_file FROM {source.view})"
    )


def _disagreement(
    source: Source, key: Column, keyed: str, column: Column | None = None
) -> str | None:
    """A message on the first rows that share an id and, if a column is given, differ in it."""
    value = f"lower(trim(coalesce({column.as_text()}, '')))" if column else "data_row"
    conflicts = source.rows(
        f"SELECT min({key.as_text()}), arg_min(data_row, {value}), arg_max(data_row, {value}), "
        f"count(*) OVER () FROM {keyed} WHERE id IS NOT NULL GROUP BY id "
        f"HAVING min({value}) <> max({value}) ORDER BY min(data_row) LIMIT 1"
    )
    how = f", which differ in {quoted(column.name)}" if column else ""
    for cell, one, other, count in conflicts:
        return (
            f"{source.name} has the {quoted(key.name)} {quoted(cell)} on data rows "
            f"{min(one, other):,} and {max(one, other):,}{how} ({counted(count, 'id')} in all). "
            "Give each id one row there, or audit that file and join the other to it."
        )
    return None
