"""From whatever the user holds to an open `Log`.

log = open_log("decisions.csv.gz", Options(reward="click"))
for batch in log.batches():
    batch.rows["action"], batch.rows["probability"], batch.rows["reward"]
"""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from hedgerow.data.files import workbooks
from hedgerow.data.logs import dsjson, vowpal
from hedgerow.data.logs.actions import Actions
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.lines import batched, read_lines
from hedgerow.data.logs.log import Log, Tally
from hedgerow.data.logs.obp import open_obp
from hedgerow.data.logs.options import Options
from hedgerow.data.logs.table import open_table
from hedgerow.errors import InputError

TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".pq", *workbooks.SUFFIXES}
LINE_FORMATS = ("vw-cb", "vw-adf", "dsjson")
SAMPLE_LINES = 1000
LABELLED = re.compile(r"([^|]*\s)?[^\s|:,]+:[^\s|:,]+(:[^\s|:,]+)?(\s[^|]*)?\|")
SHARED = re.compile(r"\s*shared\s[^|]*\|")


def open_log(source: Any, options: Options) -> Log:
    """`source` is a path, a Polars or pandas frame, a dict of columns, or obp's dict."""
    if isinstance(source, Mapping) and ("pscore" in source or "n_actions" in source):
        return open_obp(source, options)
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if path.is_file() and (kind := options.format or _line_format(path)) in LINE_FORMATS:
            return _open_lines(path, str(kind), options)
    elif options.format in LINE_FORMATS:
        raise InputError(f"A {options.format} log must be a file.")
    return open_table(source, options)


def _line_format(path: Path) -> str | None:
    """Which of Vowpal Wabbit's formats the file's first lines are in, if any."""
    if Path(path.name.lower().removesuffix(".gz")).suffix in TABLE_SUFFIXES:
        return None
    with closing(read_lines(path)) as lines:
        sample = [line[:10_000] for _, line in itertools.islice(lines, SAMPLE_LINES)]
    if sample and sample[0].startswith("SQLite format 3"):
        raise InputError(f"{path.name} is a database; 'hedgerow export' writes a stored bandit's log.")
    if objects := "".join(line for line in sample if line.lstrip().startswith("{")):
        if re.search(r'"(c|RewardValue)"\s*:', objects):
            return "dsjson"
        kind = "Vowpal Wabbit's --json format" if '"_label' in objects else "JSON that is not DSJSON"
        raise InputError(f"{path.name} holds {kind}, which is not read; convert it to CSV or Parquet.")
    if any(map(SHARED.match, sample)):
        return "vw-adf"
    blocks = [list(block) for filled, block in itertools.groupby(sample, bool) if filled]
    labels = [sum(bool(LABELLED.match(line[:1000])) for line in block) for block in blocks]
    if not any(labels):
        return None
    with_rivals = sum(count == 1 < len(block) for count, block in zip(labels, blocks, strict=True))
    return "vw-adf" if with_rivals > sum(count > 1 for count in labels) else "vw-cb"


def _open_lines(path: Path, kind: str, options: Options) -> Log:
    options.refuse(f"a {kind} log", "reward", "loss", "probability", "missing_reward", "sheet")
    tally, count = Tally(f"{path.name}, line", options.skip_bad_rows), 0
    if kind == "vw-cb":
        options.refuse("a vw-cb log", "action")
        if not isinstance(options.actions, int):
            raise InputError(
                f"{path.name} is a --cb log, which does not say how many actions there are; "
                "give their count (--actions K)."
            )
        count = options.actions
    elif kind == "dsjson" and options.action not in (None, vowpal.TAG, vowpal.POSITION):
        raise InputError(f"DSJSON's actions are named by 'tag' or by 'position', not {options.action!r}.")

    def read(wanted: list[str]) -> Iterator[Batch]:
        lines = read_lines(path)
        if kind == "vw-cb":
            return batched(vowpal.read_cb(lines, count, tally), vowpal.features)
        if kind == "vw-adf":
            return batched(vowpal.read_adf(lines, options.action or vowpal.POSITION), vowpal.block_features)
        return batched(dsjson.read_dsjson(lines, options.action, tally), dsjson.context)

    actions = Actions(range(1, count + 1) if kind == "vw-cb" else options.actions, typed=False)
    return Log(kind, tally, actions, options.worst_and_best, [], read)
