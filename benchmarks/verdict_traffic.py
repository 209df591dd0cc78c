"""How often a verdict or an interval is ever wrong, on traffic that is built to mislead.

    python benchmarks/verdict_traffic.py [--runs 100] [--batches 200] [--only NAME ...]

Each run is a default `Bandit` that is looked at after every batch, and half of the runs set `explore=0.3`. A verdict
is wrong if its expert is further behind the best than it claims. The last column counts the runs that named anyone.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl

import hedgerow as hr

BATCH, HOUR = 200, 3600.0


@dataclass(frozen=True)
class World:
    """Expert i advises action i. A batch takes an hour."""

    rates: tuple[float, ...]
    settings: dict = field(default_factory=dict)
    lost: float = 0.0  # This share of the last action's rewards never comes,
    late: float = 0.0  # and this share comes `delay` hours late.
    delay: int = 0
    only_successes: bool = False
    later_rates: tuple[float, ...] = ()  # These hold for the second half. The verdict gets a tenth to notice.
    flaky: bool = False  # Half of the requests pay 0.3 less, and the first expert does not answer them.
    revenue: bool = False  # A success is worth a log-normal amount.


NEAR = {"tolerance": 0.02}
WORLDS = {
    "2 arms, just past the tolerance": World((0.5, 0.521), NEAR),
    "10 arms, just past the tolerance": World((0.5,) * 9 + (0.551,), {"tolerance": 0.05}),
    "40 arms, just past the tolerance": World((0.5,) * 39 + (0.601,), {"tolerance": 0.1}),
    "equal at 50%": World((0.5, 0.5)),
    "equal at 1%": World((0.01, 0.01)),
    "heavy-tailed revenue": World((0.04, 0.05), revenue=True),
    "an hour past the window": World((0.5, 0.7), late=0.5, delay=25),
    "two days past the window": World((0.5, 0.56), late=0.2, delay=72),
    "past the window, only successes": World((0.5, 0.7), late=0.5, delay=25, only_successes=True),
    "after eviction": World((0.5, 0.7), {"max_pending": 300}, late=0.5, delay=10),
    "after being forgotten": World(
        (0.5, 0.7), {"window": HOUR, "remember": 200}, late=0.5, delay=3, only_successes=True
    ),
    "uneven discards": World((0.05, 0.05), {"missing": "discard", "window": 1}, lost=0.5),
    "very uneven discards": World((0.01, 0.01), {"missing": "discard", "window": 1}, lost=0.9),
    "uneven losses, at a default of 0.5": World((0.3, 0.2), {"missing": 0.5, "window": 1}, lost=0.5),
    "slightly uneven discards": World((0.5, 0.5), {"missing": "discard", "window": 1}, lost=0.05),
    "uneven losses": World((0.5, 0.5), {"window": 1}, lost=0.2),
    "a flaky expert": World((0.7, 0.6), flaky=True),
    "a fallen leader": World((0.8, 0.55), later_rates=(0.3, 0.55)),
    "a fallen leader, at click rates": World((0.09, 0.055), later_rates=(0.02, 0.055)),
}
MEAN_AMOUNT = 0.08


def amounts(random, size):
    """Log-normal amounts with about this mean, of which the largest are a dozen times that."""
    return np.minimum(random.lognormal(np.log(MEAN_AMOUNT) - 0.7**2 / 2, 0.7, size), 1)


def run(world, seed, batches):
    """Whether a value, a difference, the lift and the verdict were ever wrong, and whether anyone was named."""
    random, now, due, count = np.random.default_rng(seed), [0.0], defaultdict(list), len(world.rates)
    settings = world.settings | {"explore": 0.3 if seed % 2 else "auto", "incumbent": count - 1}
    bandit, found = hr.Bandit(count, count, seed=seed, clock=lambda: now[0], **settings), np.zeros(5, bool)
    means, earned = [], []  # These have a row for each decision.
    for hour in range(batches):
        now[0], has_changed = HOUR * hour, bool(world.later_rates) and hour >= batches // 2
        rates = np.array(world.later_rates if has_changed else world.rates)
        is_hard, advice = world.flaky & (random.random(BATCH) < 0.5), np.tile(np.arange(count), (BATCH, 1))
        advice[is_hard, 0] = -1
        decisions, chances = bandit.choose_many(advice), rates - 0.3 * is_hard[:, None]
        rewards = 1.0 * (random.random(BATCH) < chances[np.arange(BATCH), decisions.actions])
        rewards *= amounts(random, BATCH) if world.revenue else 1
        chances *= MEAN_AMOUNT if world.revenue else 1
        means.append(np.where(advice < 0, np.nan, chances))
        earned.append(chances[np.arange(BATCH), decisions.actions])
        fate = np.where(decisions.actions == count - 1, random.random(BATCH), 1.0)
        is_sent = (fate >= world.lost) & ((rewards > 0) | (not world.only_successes))
        for delay, rows in (0, is_sent & (fate >= world.late)), (world.delay, is_sent & (fate < world.late)):
            due[hour + delay].append((decisions.ids[rows], rewards[rows]))
        for report in due.pop(hour):
            bandit.update_many(*report)
        now[0] += 2
        if world.only_successes and hour < world.delay:
            continue  # Until a late reward comes, nothing can tell this world from one with fewer successes.
        verdict = bandit.verdict()
        rounds = max(verdict.rounds + verdict.discarded, 2 * BATCH // 10)
        found[:3] |= missed(bandit, np.concatenate(means)[:rounds], np.concatenate(earned)[:rounds])
        if verdict.expert is not None and not (has_changed and hour < 0.6 * batches):
            behind = np.delete(chances[0], verdict.expert).max() - chances[0, verdict.expert]
            is_false = behind >= 0 if verdict.kind == "winner" else behind > verdict.tolerance
            found[3:] |= [is_false or (world.flaky and verdict.expert == 0), True]
    return found


def missed(bandit, means, earned):
    board, lift = bandit.leaderboard().sort("expert"), bandit.lift()
    truths = [
        np.nanmean(means, axis=0),
        np.nanmean(means - means[:, -1:], axis=0),
        np.mean(earned - means[:, -1]),
    ]
    intervals = (
        board["lower", "upper"],
        board["difference_lower", "difference_upper"],
        [[lift.lower, lift.upper]],
    )
    return [
        np.any((truth < lower - 1e-9) | (truth > upper + 1e-9))
        for truth, (lower, upper) in zip(truths, (np.array(ends).T for ends in intervals), strict=True)
    ]


def run_log(seed, rows, fixed_sample):
    """The same for a finished log of heavy-tailed revenue from two equal policies. It is read at ten lengths."""
    random, chances = np.random.default_rng(seed), np.array([0.85, 0.05, 0.05, 0.05])
    segment, action = random.integers(4, size=rows), random.choice(4, rows, p=chances)
    reward = (random.random(rows) < 0.04) * amounts(random, rows)
    log = pl.DataFrame({"action": action, "probability": chances[action], "reward": reward})
    log, found = log.with_columns(a=segment, b=(segment + 1) % 4), np.zeros(5, bool)
    for length in [rows] if fixed_sample else np.linspace(rows / 10, rows, 10, dtype=int):
        result = hr.evaluate(log.head(length), incumbent="b", tolerance=0, fixed_sample=fixed_sample)
        row, lift = result.policies.filter(policy="a").row(0, named=True), result.lift()
        truths = 0.04 * MEAN_AMOUNT, 0, 0
        ends = (
            (row["lower"], row["upper"]),
            (row["difference_lower"], row["difference_upper"]),
            (lift.lower, lift.upper),
        )
        misses = [not lower <= truth <= upper for truth, (lower, upper) in zip(truths, ends, strict=True)]
        found |= [*misses, *[result.verdict.expert is not None] * 2]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--batches", type=int, default=200)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    cases = {
        name: lambda seed, world=world: run(world, seed, options.batches) for name, world in WORLDS.items()
    }
    cases["a log of revenue"] = lambda seed: run_log(seed, options.batches * BATCH, False)
    cases["a log of revenue, fixed sample"] = lambda seed: run_log(seed, options.batches * BATCH, True)
    print("| World | A value missed | A difference missed | The lift missed | A verdict was wrong | Named |")
    for name, case in cases.items():
        if not options.only or any(part in name for part in options.only):
            print("", name, *sum(case(seed) for seed in range(options.runs)), "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
