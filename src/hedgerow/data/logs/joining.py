"""Advice kept in a second table, matched to the log by id or row by row."""

import dataclasses
from collections.abc import Iterator

import polars as pl

from hedgerow.data.files.chunks import quote
from hedgerow.data.files.table_file import TableFile, TableSource
from hedgerow.data.logs import columns as own
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.log import Log
from hedgerow.data.names import column_key
from hedgerow.errors import InputError


def join_advice(log: Log, source: TableSource, id: str | None) -> tuple[Log, list[str]]:
    """`log` with the table's columns added to its own, and the names of those."""
    table = TableFile(source, expect=[id or own.ID])
    key = table.column(id or own.ID) if id or own.ID in map(column_key, table.columns) else None
    added = [name for name in table.columns if name != key]
    if shared := [name for name in added if name in log.columns]:
        raise InputError(f"The log and {table.name} both have a column {quote(shared[0])}; rename one.")
    if not added:
        raise InputError(f"{table.name} has no column of advice.")

    def read(wanted: list[str]) -> Iterator[Batch]:
        matcher = _Matcher(table, key)
        for batch in log.read([name for name in wanted if name not in added]):
            decisions = batch.rows["index"].is_not_null()
            places = pl.select(pl.when(decisions).then(decisions.cum_sum() - 1)).to_series()
            found = matcher.match(batch.rows["id"].filter(decisions))
            if key is not None:
                batch = _mark_unmatched(batch, found[key].gather(places).is_null(), table.name)
            cells = [*batch.cells, *(found[name].gather(places) for name in wanted if name in added)]
            yield Batch(batch.rows, pl.DataFrame(cells), batch.parse)
        if key is None and matcher.next_rows(1).height:
            raise InputError(f"{table.name} has more rows than the log has decisions, and no id column.")

    return dataclasses.replace(log, columns=log.columns + added, read=read), added


class _Matcher:
    """Reads the table in step with the log. Only if their ids part ways is it held in memory."""

    def __init__(self, table: TableFile, key: str | None) -> None:
        self.table, self.key, self.frames = table, key, self.read(table, key)
        self.ahead = next(self.frames)
        self.by_id: pl.DataFrame | None = None

    @staticmethod
    def read(table: TableFile, key: str | None) -> Iterator[pl.DataFrame]:
        for chunk in table.chunks():
            yield chunk.frame if key is None else chunk.frame.with_columns(_tidy(chunk.frame[key]))

    def next_rows(self, count: int) -> pl.DataFrame:
        while self.ahead.height < count and (more := next(self.frames, None)) is not None:
            self.ahead = pl.concat([self.ahead, more])
        rows, self.ahead = self.ahead[:count], self.ahead[count:]
        return rows

    def match(self, ids: pl.Series) -> pl.DataFrame:
        """A row for each id, of nulls where the table has none."""
        if self.key is None:
            if (rows := self.next_rows(len(ids))).height < len(ids):
                raise InputError(f"{self.table.name} has fewer rows than the log has decisions.")
            return rows
        ids = _tidy(ids)
        if self.by_id is None:
            rows = self.next_rows(len(ids))
            if rows[self.key].equals(ids) and not ids.has_nulls():
                return rows
            self.by_id = (
                pl.concat(self.read(self.table, self.key)).drop_nulls(self.key).sort(self.key).rechunk()
            )
            if len(twice := self.by_id[self.key].filter(self.by_id[self.key].is_duplicated())):
                raise InputError(f"{self.table.name} has the id {quote(twice[0])} more than once.")
        known = self.by_id[self.key]
        if known.is_empty():
            return self.by_id.clear(len(ids))
        places = known.search_sorted(ids).clip(0, len(known) - 1)
        return self.by_id.select(pl.all().gather(pl.when(known.gather(places) == ids).then(places)))


def _tidy(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.String).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1")


def _mark_unmatched(batch: Batch, unmatched: pl.Series, source: str) -> Batch:
    lost = pl.when(pl.lit(unmatched) & pl.col("skip").is_null())
    by_id = pl.format("the id '{}' is not in {}", pl.col("id").str.slice(0, 60), pl.lit(source))
    fault = by_id.fill_null(pl.lit(f"the row has no id to look up in {source}"))
    return batch.with_rows(
        skip=lost.then(pl.lit("no advice")).otherwise("skip"), fault=lost.then(fault).otherwise("fault")
    )
