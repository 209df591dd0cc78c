"""An evaluation in words and tables, for the terminal and the page alike."""

import math
from typing import TYPE_CHECKING, Any

from hedgerow.data.files.headers import list_names
from hedgerow.report.blocks import Block, Caution, Chart, Facts, Lead, Note, Section, TableBlock, number

if TYPE_CHECKING:
    from hedgerow.evaluation.results import Evaluation

SHOWN = 40  # policies in a table or a plot


def summarise(result: "Evaluation") -> list[Block]:
    worst, best = result.bounds
    facts = {
        "Rows used": f"{result.rows:,}",
        "Rows skipped": f"{sum(result.skipped.values()):,}",
        "Policies": f"{result.policies.height:,}",
        f"Mean logged {'reward' if best > worst else 'loss'}": number(result.logged_value),
    }
    blocks: list[Block] = [Lead(result.verdict.reason), *map(Caution, result.alarms + result.warnings)]
    blocks += [Facts(facts), Section("Policies", _policies(result))]
    if result.skipped:
        reasons = [[reason, f"{rows:,}"] for reason, rows in result.skipped.items()]
        blocks.append(Section("Skipped rows", [TableBlock(["Reason", "Rows"], reasons)]))
    if result.ignored:
        blocks.append(
            Note(f"Not taken for policies, as they do not hold actions: {list_names(result.ignored)}.")
        )
    return blocks


def _policies(result: "Evaluation") -> list[Block]:
    rows, level = result.policies.head(SHOWN).to_dicts(), f"{result.verdict.confidence * 100:g}%"
    scale = max(abs(result.logged_value), *(abs(row["value"] or 0) for row in rows)) or 1
    decimals = min(max(2 - math.floor(math.log10(scale)), 0), 9)

    def shown(value: float | None, sign: str = "") -> str:
        return (
            "-" if value is None else f"{value:{sign}z,.{decimals}f}" if abs(value) < 1e15 else f"{value:.2e}"
        )

    def cells(row: dict[str, Any]) -> list[str]:
        texts = [row["policy"], shown(row["value"]), f"{shown(row['lower'])} to {shown(row['upper'])}"]
        if row["policy"] == result.incumbent:
            texts.append("incumbent")
        elif result.incumbent is not None:
            texts.append(f"{shown(row['difference_lower'], '+')} to {shown(row['difference_upper'], '+')}")
        return [*texts, *(shown(row[name]) for name in ("ips", "snips", "dr")), number(row["effective_rows"])]

    difference = [] if result.incumbent is None else ["Difference"]
    headers = ["Policy", "Value", f"{level} interval", *difference, "IPS", "SNIPS", "DR", "Effective rows"]
    chosen = [i for i, row in enumerate(rows) if row["policy"] == result.verdict.expert]
    notes = [f"These are the best {SHOWN} of {result.policies.height:,}."] * (result.policies.height > SHOWN)
    if not result.alarms:
        notes.append(f"With {level} confidence all the intervals hold at once, however often you look.")
    notes.append("IPS, SNIPS and DR are the plain, self-normalised and doubly robust weighted means.")
    caption = "Each policy's value and interval. Grey policies have been shown to be beaten."
    return [
        Chart(result.plot, caption),
        TableBlock(headers, list(map(cells, rows)), chosen),
        Note(" ".join(notes)),
    ]
