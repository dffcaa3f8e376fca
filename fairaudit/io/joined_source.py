"""Two files side by side, matched on an id. The first one's rows are the people."""

from fairaudit.errors import InputError
from fairaudit.io.source import Column, Setting, Source
from fairaudit.wording import counted, quoted


class JoinedSource(Source):
    def __init__(
        self, setting: Setting, first: Source, second: Source, ids: tuple[str, str]
    ) -> None:
        files = [*first.files, *second.files]
        super().__init__(setting._replace(name=f"{first.name} with {second.name}", files=files))
        self.connection.execute("RESET memory_limit")  # A join must hold one side.
        self._sides = first, second
        self.tables = [*first.tables, *second.tables]
        self.skipped_files = first.skipped_files + second.skipped_files
        self.total_rows, self.delimiter = first.total_rows, first.delimiter
        for source in (first, second):
            source.expose_every_column()
        our_id, their_id = first.column(ids[0]), second.column(ids[1])
        ours, theirs = _checked_rows(first, our_id), _checked_rows(second, their_id)
        ids_of_theirs = second.columns_named(ids[1])
        added = [column for column in second.columns if column not in ids_of_theirs]
        every = [
            *(column._replace(file_sql="our_file") for column in first.columns),
            *(column._replace(file_sql="their_file") for column in added),
        ]
        self.columns = [column._replace(sql=f"c{place}") for place, column in enumerate(every)]
        selected = [*(f"a.{c.sql}" for c in first.columns), *(f"b.{c.sql}" for c in added)]
        selected += ["a.own_file", "b.own_file"]
        pairs = (
            f"{_keyed(first, our_id)} AS a LEFT JOIN {_keyed(second, their_id)} AS b ON a.id = b.id"
        )
        [(matched,)] = self.rows(f"SELECT count(b.id) FROM {pairs}")
        if not matched:
            raise InputError(
                f"No {quoted(our_id.name)} in {first.name} matches a {quoted(their_id.name)} in "
                f"{second.name}. Check that both hold the same kind of id."
            )
        joined = f"(SELECT {', '.join(selected)} FROM {pairs} ORDER BY a.place)"
        self.expose(joined, self.columns, ["our_file", "their_file"])
        self.notes = [
            *first.notes,
            *second.notes,
            f"Joined on {quoted(our_id.name)}: {matched:,} matched; "
            f"{counted(ours - matched, 'row')} of the data had no match, so the joined columns are "
            f"blank there; {counted(theirs - matched, 'row')} of the joined file had no match.",
        ]

    def time_zone(self, column: Column) -> str | None:
        side = next(source for source in self._sides if column.name in source.names)
        return side.time_zone(side.column(column.name))


def _keyed(source: Source, column: Column) -> str:
    """A spreadsheet turns the id 007 into 7, and a frame turns it into 7.0."""
    key = rf"regexp_replace(lower(trim({column.as_text()})), '^0*([0-9]+)(\.0+)?$', '\1')"
    return (
        f"(SELECT *, nullif({key}, '') AS id, row_number() OVER () AS place, "
        f"{column.file_sql} AS own_file FROM {source.view})"
    )


def _checked_rows(source: Source, column: Column) -> int:
    """How many rows it has. No id may stand on two."""
    source.verify()
    keyed = _keyed(source, column)
    [(rows, repeats)] = source.rows(f"SELECT count(*), count(id) - count(DISTINCT id) FROM {keyed}")
    if repeats:
        [(cell, one, other)] = source.rows(
            f"SELECT min({column.as_text()}), min(place), max(place) FROM {keyed} "
            "WHERE id IS NOT NULL GROUP BY id HAVING count(*) > 1 ORDER BY 2 LIMIT 1"
        )
        raise InputError(
            f"{source.name} has the {quoted(column.name)} {quoted(cell)} on data rows {one:,} and "
            f"{other:,}, among {counted(repeats, 'repeat')}. Give each person one row."
        )
    return int(rows)
