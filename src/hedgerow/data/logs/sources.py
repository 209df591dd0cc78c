"""Opening a log of any format."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from hedgerow.data.files import workbooks
from hedgerow.data.logs import dsjson, vowpal
from hedgerow.data.logs.batch import Batch
from hedgerow.data.logs.joining import join_advice
from hedgerow.data.logs.lines import batched, read_lines
from hedgerow.data.logs.log import Log
from hedgerow.data.logs.obp import open_obp
from hedgerow.data.logs.options import LogOptions, declared_actions
from hedgerow.data.logs.table import open_table
from hedgerow.errors import InputError

TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".pq", *workbooks.SUFFIXES}
LINE_FORMATS = ("vw-cb", "vw-adf", "dsjson")
SAMPLE_LINES = 1000
LABELLED = re.compile(r"([^|]*\s)?[^\s|:,]+:[^\s|:,]+(:[^\s|:,]+)?(\s[^|]*)?\|")
SHARED = re.compile(r"\s*shared\s[^|]*\|")


def open_log(source: Any, options: LogOptions, advice: Any = None) -> Log:
    """Open a path, a frame, a dict of columns or obp's dict, with any second table of `advice` joined to it.

    Example:
        >>> columns = {"action": ["hat"], "probability": [0.5], "click": [1]}
        >>> log = open_log(columns, LogOptions(reward="click"))
        >>> [batch.rows["action", "probability", "reward"].rows() for batch in log.batches()]
        [[('hat', 0.5, 1.0)]]
    """
    log = _open(source, options)
    if advice is not None:
        join_advice(log, advice, options.id)
    return log


def _open(source: Any, options: LogOptions) -> Log:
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
    """Return which of Vowpal Wabbit's formats the file's first lines are in, if any."""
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
    adf_blocks = sum(count == 1 < len(block) for count, block in zip(labels, blocks, strict=True))
    return "vw-adf" if adf_blocks > sum(count > 1 for count in labels) else "vw-cb"


def _open_lines(path: Path, kind: str, options: LogOptions) -> Log:
    options.refuse(f"a {kind} log", "reward", "loss", "probability", "missing_reward", "sheet")
    place, count = f"{path.name}, line", 0
    if kind == "vw-cb":
        options.refuse("a vw-cb log", "action")
        if not isinstance(options.actions, int):
            raise InputError(f"{path.name} is a --cb log, so give the number of actions with --actions K.")
        count = options.actions
    elif kind == "dsjson" and options.action not in (None, vowpal.TAG, vowpal.POSITION):
        raise InputError(f"DSJSON's actions are named by 'tag' or by 'position', not {options.action!r}.")

    def read(wanted: list[str]) -> Iterator[Batch]:
        lines = read_lines(path)
        if kind == "vw-cb":
            return batched(vowpal.read_cb(lines, count, place), vowpal.features)
        if kind == "vw-adf":
            return batched(vowpal.read_adf(lines, options.action or vowpal.POSITION), vowpal.block_features)
        return batched(dsjson.read_dsjson(lines, options.action, place), dsjson.context)

    actions = declared_actions(range(1, count + 1) if kind == "vw-cb" else options.actions, "verbatim")
    return Log(kind, place, options, actions, [], read)
