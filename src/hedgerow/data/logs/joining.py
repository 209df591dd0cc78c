"""Advice kept in a second table, matched to the log by id or row by row."""

from collections.abc import Iterator

import polars as pl

from hedgerow.data.files.table_file import TableFile, TableSource
from hedgerow.data.logs.batch import Batch, mark_bad
from hedgerow.data.logs.columns import ID
from hedgerow.data.logs.log import Log
from hedgerow.errors import InputError
from hedgerow.phrases import quote


def join_advice(log: Log, source: TableSource, id: str | None) -> None:
    """Add the table's columns to the log's own."""
    table, read_log = TableFile(source, expect=[id or ID]), log.read
    key = table.optional_column(id, ID)
    added = [name for name in table.columns if name != key]
    if shared := [name for name in added if name in log.columns]:
        raise InputError(f"The log and {table.name} both have a column {quote(shared[0])}; rename one.")
    if not added:
        raise InputError(f"{table.name} has no column of advice.")

    def read(wanted: list[str]) -> Iterator[Batch]:
        matcher = _Matcher(table, key)
        for batch in read_log([name for name in wanted if name not in added]):
            decisions = batch.rows["index"].is_not_null()
            places = pl.select(pl.when(decisions).then(decisions.cum_sum() - 1)).to_series()
            found, rows = matcher.match(batch.rows["id"].filter(decisions)), batch.rows
            if key is not None:
                fault = pl.format("the id '{}' is not in ", pl.col("id").str.head(60)) + pl.lit(table.name)
                fault = fault.fill_null(pl.lit(f"the row has no id to look up in {table.name}"))
                rows = mark_bad(rows, found[key].gather(places).is_null(), "no advice", fault)
            cells = [*batch.cells, *(found[name].gather(places) for name in wanted if name in added)]
            yield Batch(rows, pl.DataFrame(cells), batch.parse)
        if key is None and matcher.next_rows(1).height:
            raise InputError(f"{table.name} has more rows than the log has decisions, and no id column.")

    log.columns, log.joined_columns, log.read = log.columns + added, added, read


class _Matcher:
    """Reads the table in step with the log. It holds the table in memory only once their ids differ."""

    def __init__(self, table: TableFile, key: str | None) -> None:
        self.table, self.key = table, key
        self.frames = self.read()
        self.ahead = next(self.frames)
        self.by_id: pl.DataFrame | None = None

    def read(self) -> Iterator[pl.DataFrame]:
        for chunk in self.table.chunks():
            yield chunk.frame if self.key is None else chunk.frame.with_columns(_tidy(chunk.frame[self.key]))

    def next_rows(self, count: int) -> pl.DataFrame:
        while self.ahead.height < count and (more := next(self.frames, None)) is not None:
            self.ahead = pl.concat([self.ahead, more])
        rows, self.ahead = self.ahead[:count], self.ahead[count:]
        return rows

    def match(self, ids: pl.Series) -> pl.DataFrame:
        """Return a row for each id, with nulls where the table has none."""
        if self.key is None:
            if (rows := self.next_rows(len(ids))).height < len(ids):
                raise InputError(f"{self.table.name} has fewer rows than the log has decisions.")
            return rows
        ids = _tidy(ids)
        if self.by_id is None:
            rows = self.next_rows(len(ids))
            if rows[self.key].equals(ids) and not ids.has_nulls():
                return rows
            self.by_id = pl.concat(self.read()).drop_nulls(self.key).sort(self.key).rechunk()
            if len(twice := self.by_id[self.key].filter(self.by_id[self.key].is_duplicated())):
                raise InputError(f"{self.table.name} has the id {quote(twice[0])} more than once.")
        known = self.by_id[self.key]
        if known.is_empty():
            return self.by_id.clear(len(ids))
        places = known.search_sorted(ids).clip(0, len(known) - 1)
        return self.by_id.select(pl.all().gather(pl.when(known.gather(places) == ids).then(places)))


def _tidy(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.String).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1")
