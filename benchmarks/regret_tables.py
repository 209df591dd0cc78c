"""Do the papers' algorithms reproduce a reference implementation's regrets on real tables?

    python benchmarks/regret_tables.py DATA [--seeds 32]

DATA holds tables/NAME.parquet, and regret.csv with a row for each: `table`, `rounds`, `best_expert_loss`,
and a mean regret under each of the headers in ALGORITHMS. The reference gives no spread, so a run's spread
is taken to be ours. The exit status is 1 if any difference is more than noise explains.
"""

import argparse
import math
from pathlib import Path
from statistics import NormalDist

import polars as pl

import hedgerow as hr

ALGORITHMS = {
    "exp4": "exp4",
    "algorithm_1": "qftrl",
    "algorithm_2": "doubling-qftrl",
    "even_split": "even-split",
}
ROUNDING_VARIANCE = 1 / 12  # the reference is in whole numbers
FALSE_ALARMS = 0.01  # for all the comparisons together


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=32)
    parser.add_argument("--reference-seeds", type=int, default=8)
    options = parser.parse_args()

    print("Each cell is: our mean regret / the reference's (their difference in standard errors)\n")
    print(f"| Table | {' | '.join(ALGORITHMS.values())} |\n{'|---' * (len(ALGORITHMS) + 1)}|")
    scores, misread = [], []
    for reference in pl.read_csv(options.data / "regret.csv").iter_rows(named=True):
        path = options.data / "tables" / f"{reference['table']}.parquet"
        results = hr.replay(path, algorithms=ALGORITHMS, seeds=options.seeds, rows=reference["rounds"])
        if abs(results.best_expert_loss - reference["best_expert_loss"]) > 0.5:
            misread.append(reference["table"])
        cells = []
        for header, regrets in zip(ALGORITHMS, results.regret, strict=True):
            variance = regrets.var(ddof=1) * (1 / options.seeds + 1 / options.reference_seeds)
            scores.append((regrets.mean() - reference[header]) / math.sqrt(variance + ROUNDING_VARIANCE))
            cells.append(f"{regrets.mean():.0f} / {reference[header]} ({scores[-1]:+.1f})")
        print(f"| {reference['table']} | {' | '.join(cells)} |", flush=True)

    limit = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / len(scores))
    beyond = sum(abs(score) > limit for score in scores)
    typical = math.sqrt(sum(score**2 for score in scores) / len(scores))
    print(f"\n{beyond} of {len(scores)} differences exceed {limit:.1f} standard errors.")
    print(f"Their root mean square is {typical:.2f}; noise alone gives about 1.")
    print(f"Tables whose best expert's loss differs: {', '.join(misread) or 'none'}.")
    return int(bool(beyond or misread))


if __name__ == "__main__":
    raise SystemExit(main())
