"""Every step from an older stored format to the next. docs/formats.md says when one is needed.

A step is a pure function from one version's plain data to the next version's. It spells out the old layout itself
and imports nothing of today's, so it keeps working however the rest of the code changes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Data = dict[str, Any]
# These are by kind, and by the version that they read.
STEPS: dict[tuple[str, int], Callable[[Any], Data]] = {}

# These statements take a store's tables from each version to the next. They all run in one transaction.
SCHEMA_STEPS = {
    1: [
        "DROP INDEX hedgerow_claims_by_number",
        "ALTER TABLE hedgerow_claims RENAME TO hedgerow_ids",
        """CREATE TABLE hedgerow_heads (
            bandit INTEGER NOT NULL PRIMARY KEY, position BIGINT NOT NULL, checksum BIGINT NOT NULL,
            time DOUBLE PRECISION NOT NULL, decisions BIGINT, reconfigured BIGINT NOT NULL, counts BYTEA,
            counted BIGINT NOT NULL, due DOUBLE PRECISION NOT NULL)""",
        """INSERT INTO hedgerow_heads (bandit, position, checksum, time, reconfigured, counted, due)
            SELECT id, position, checksum, -1e300, position, 0, -1e300 FROM hedgerow_bandits""",
        "ALTER TABLE hedgerow_bandits DROP COLUMN position",
        "ALTER TABLE hedgerow_bandits DROP COLUMN checksum",
        "ALTER TABLE hedgerow_journal ADD COLUMN first_decision BIGINT",
        """DELETE FROM hedgerow_snapshots
            WHERE position <> coalesce((SELECT snapshot FROM hedgerow_bandits WHERE id = bandit), 0)""",
        """CREATE TABLE hedgerow_pages (
            bandit INTEGER NOT NULL, stop BIGINT NOT NULL, changed BIGINT NOT NULL, entries BYTEA NOT NULL,
            rounds BYTEA NOT NULL, PRIMARY KEY (bandit, stop))""",
    ]
}


class NewerFormatError(Exception):
    """The data was written by a later release."""


def upgrade(kind: str, data: Data, version: int, key: str = "version") -> Data:
    """Return `data`, whose own version is `data[key]`, as it is in `version` of this `kind`."""
    if data[key] > version:
        raise NewerFormatError(f"has {kind} format {data[key]}, which needs a newer hedgerow than this one")
    while data[key] < version:
        data = STEPS[kind, data[key]](data) | {key: data[key] + 1}
    return data


def step(kind: str, version: int) -> Callable[[Callable[[Any], Data]], Any]:
    return lambda function: STEPS.setdefault((kind, version), function)


def renamed(records: Any, **names: str) -> Data:
    """Return the fields of a structured array, with each name in `names` replaced."""
    return {names.get(name, name): records[name] for name in records.dtype.names}


def picked(source: Any, names: str, prefix: str = "", **others: str) -> Data:
    """Return some of the values in `source`. `others` gives the old names of those that are renamed."""
    old_names = {name: name for name in names.split()} | others
    return {new: source[prefix + old] for new, old in old_names.items()}


@step("bandit", 1)
def name_the_parts(old: Data) -> Data:
    """Format 1 held every array of the engine, scratch included, under its attribute path."""
    tally, settings, entries = old["ledger.tally"][0], dict(old["settings"]), old["rounds.entries"]
    settings["bounds"], floors = [settings.pop("low"), settings.pop("high")], old["sampler.floors"]
    if settings["incumbent"] is not None:
        settings["incumbent"] = (old["experts"] or old["actions"])[settings["incumbent"]]
    settings |= picked(old, "algorithm algorithm_settings seed actions experts priors")
    kinds = [kind for kind in ("actions", "experts") if old[kind]]
    cursor = {"next_turn": max(tally["presumed"], tally["head"]), "oldest_time": -np.inf}
    cursor["sweep_limit"] = tally["decisions"]
    codes, (low, high), missing = entries["state"], settings["bounds"], settings["missing"]
    default = 1.0 if isinstance(missing, str) else (high - missing) / (high - low)
    if settings["max_pending"] == 1_000_000:  # This was the default, which is now no limit in a store.
        settings["max_pending"] = None
    parts = {
        "retired": {kind: np.isin(range(len(old[kind])), old[f"retired_{kind}"]) for kind in kinds},
        "sampler": {
            "stream": old["sampler.stream.state"],
            "exploring": {"needs": old["sampler.needs"], "share": old["sampler.reserved"][1:]},
        },
        "ledger": {
            "counts": picked(tally, "decisions pending rewarded defaulted discarded cancelled evicted"),
            "cursor": picked(tally, "now", oldest_pending="head") | cursor,
        },
        "delay": {"totals": {"wave_start": tally["decisions"]}},
        "evidence": name_the_evidence(old),
        "decisions": {
            "form": old["form"],
            # Status 1 was a pending decision that had been learned at the default.
            "entries": renamed(entries, state="status")
            | {"status": codes * (codes != 1), "learned": codes != 0, "taught": np.full(len(codes), default)},
            "whole": picked(old, "picks shares", "rounds.", distributions="chances"),
        },
    }
    learner = {name.removeprefix("learner."): old[name] for name in old if name.startswith("learner.")}
    return {name: part | {"version": 1} for name, part in parts.items()} | {
        "learner": {"version": 0, "fields": learner, "memos": old["rounds.memos"]},  # Its own step follows.
        "definition": settings | {"floors": floors.tolist() if floors.any() else None},
        "ids": [(key, *record) for key, record in old["claims"].items()],
        "repeats": {name: int(tally[name]) for name in ("duplicate", "conflicting", "late")},
        "in_losses": bool(tally["in_losses"]),
        "next_reallocation": int(tally["review"]),
    }


def name_the_evidence(old: Data) -> Data:
    """The old values become the forecasts of the doubly robust estimates. Lifts were not kept."""
    names = "gains losses gain_squares loss_squares awake weights weight_squares weighted_rewards"
    names += " forecast next_forecast"
    sums, totals = dict(zip(names.split(), old["evidence.experts"][3:], strict=True)), old["evidence.totals"]
    owed, duels, leads = totals["owed"][0], old["evidence.duels"], old["evidence.leads"]
    gains, losses, awake = sums["gains"].clip(0), sums["losses"].clip(0), sums["awake"] + owed[0]
    sums |= {"estimated": awake, "expectations": awake * (gains + 1e-9) / (gains + losses + 2e-9)}
    sums |= picked(sums, "", residual_weights="weights", residual_squares="weight_squares")
    sums["absent"] = (totals["weight"] - awake) * (np.arange(len(awake)) >= totals["founders"])
    kept = "rounds weight gate mean baselines band_plays band_rewards"
    others = {
        "max_drop": "depth",
        "inverse_squares": "energy",
        "initial_experts": "founders",
        "next_plan": "switch",
    }
    lines = {"shared": 0, "sums": 1, "squares": 2, "estimated_shared": 0, "estimated": 1}
    fixed = ~duels["seat"]
    return {
        "totals": picked(totals, kept, estimated="weight", **others)
        | {
            "spare_risk": np.array([0.5]),
            "last_nomination": totals["rounds"] * (duels["anchor"][~fixed] >= 0).any(),
        },
        "experts": sums,
        "deferred": dict(zip(("awake", "gain_squares", "loss_squares"), owed[:, None], strict=True)),
        "comparisons": picked(duels[fixed], "reverse risk", reference="anchor"),
        "leads": {name: leads[line, fixed] for name, line in lines.items()},
        "trials": leader_on_trial(duels[~fixed], leads[:, ~fixed], totals["depth"][0], sums["next_forecast"]),
    }


def leader_on_trial(duels: Any, leads: Any, depth: float, values: Any) -> Data:
    """Among many experts, two leaders were compared with the rest. The better one's sums bound a bet's wealth."""
    if not (duels["anchor"] >= 0).any():
        return {"logs": np.zeros((1, len(values), 4))}
    best = [np.argmax(np.where(duels["anchor"] >= 0, values[duels["anchor"]], -1))]
    (shared, sums, squares), stake = leads[:, best], min(1 / depth, 0.45)
    bets = stake * np.array([0.9, 0.33, 0.12, 0.04])
    logs = bets * sums[..., None] + (np.log1p(-bets * depth) + bets * depth) / depth**2 * squares[..., None]
    lane = ((logs - 7) / bets).argmax(axis=2)
    peak = np.take_along_axis(logs, lane[..., None], 2)[..., 0] - np.log(4)
    pairs = {"rounds": shared, "staked": stake * shared, "lead": sums, "squares": squares, "peak": peak}
    slots = {"candidate": duels["anchor"][best], "risk": duels["risk"][best]}
    return {"slots": slots, "pairs": pairs | {"slope": bets[lane] * shared}, "logs": logs}


def simple_learner(kind: str, names: str, **others: str) -> None:
    """Add the step from format 1 of a learner whose arrays are only renamed."""
    STEPS[kind, 0] = lambda old: picked(old["fields"], names, **others) | {"memos": {"values": old["memos"]}}


SOLVER = {name: f"leader.{name}" for name in ("losses", "weights", "bases", "inverses")}
simple_learner("even-split", "")
simple_learner("exp3", "losses origin", tree="tree.nodes")
simple_learner("exp4", "losses")
simple_learner("exp4-ix", "losses", rounds="learned")
simple_learner("qftrl", "", **SOLVER)
simple_learner("doubling-qftrl", "epoch", **SOLVER)
simple_learner("tsallis-inf", "", rounds="learned", **SOLVER)
simple_learner("thompson", "wins losses", shares="weights")
STEPS["fields", 0] = lambda old: old | {"memos": {"values": old["memos"]}}


def name_the_master(fields: Data, memos: Any) -> tuple[Data, Data]:
    gaps = renamed(fields["master.gaps"], discord="disagreement")
    columns = {"baseline": memos[:, 0], "reserved": memos[:, 1], "proposed": memos[:, 2]}
    return {"losses": fields["master.losses"], "gaps": gaps}, columns | {"offsets": memos[:, 3:]}


@step("adaptive", 0)
def name_adaptive(old: Data) -> Data:
    master, memos = name_the_master(old["fields"], old["memos"])
    totals = picked(old["fields"], "", rounds="seen", total_loss="suffered")
    return totals | {"master": master, "memos": memos}


@step("auto", 0)
def name_auto(old: Data) -> Data:
    """A memo started with the offset of the master's part, which is smaller from before an action was added."""
    fields, memos = old["fields"], old["memos"]
    names = "offered", "vote", "weighted_vote", "latest", "recent"
    end, size = 6 + 5 * len(fields["learned.proposal"]), 3 + len(fields["master.losses"])
    offsets = memos[:, :1].astype(np.int64).clip(0, end)
    master, of_master = name_the_master(fields, np.take_along_axis(memos, offsets + np.arange(size), axis=1))
    features = np.where(np.arange(6, end) < offsets, memos[:, 6:end], 0.0)
    of_learned = {"odds": memos[:, 1:5], "step": memos[:, 5]}
    of_learned["features"] = {name: features[:, column::5] for column, name in enumerate(names)}
    # Votes are now measured from the highest, so the intercept takes over what a typical highest vote added.
    votes, by_feature = of_learned["features"]["vote"], fields["learned.regression.cues"].copy()
    of_learned["features"]["vote"] = votes - votes.max(axis=1, keepdims=True)
    by_feature[0, 0] += by_feature[1, 0] * (votes.max(axis=1).mean() if len(votes) else 0.5)
    regression, sums = picked(fields, "actions experts pairs", "learned.regression."), fields["learned.sums"]
    log_odds = np.log(sums["mean"] / (1 - sums["mean"]))
    learned = {
        "features": picked(fields, "traces", "learned.cues.", leads="merits", variances="trials"),
        "regression": regression | {"features": dict(zip(names, by_feature, strict=True))},
        "fixed_rules": np.full(len(regression["experts"]), -2),  # Every expert's votes go on counting.
        "model_weights": fields["learned.credence"],
        "sums": picked(sums, "rounds rewards squares errors mean dispersion", step="stamp")
        | {"log_odds": log_odds},
        "levels": dict.fromkeys(("recent", "earlier"), log_odds + by_feature[0, 0, 0]),
        "experience": picked(sums[0], "choices", outcomes="rounds")
        | {"decisions": sums[0]["stamp"] - sums[0]["rounds"]},
    }
    return {"master": master, "learned": learned, "memos": {"learned": of_learned, "master": of_master}}


@step("commit", 1)
def tag_the_events(old: Data) -> Data:
    """A commit and its events were lists, which began with the names of Python classes and methods."""
    time, events, snapshot = old["body"]
    return {"time": time, "events": [tagged_event(*event) for event in events], "snapshot": snapshot}


def tagged_event(name: str, *values: Any) -> Data:
    layouts = {
        "Restored": "state saved",
        "Decided": "decisions first advice eligible retired ids actions probabilities",
        "Settled": "outcomes numbers losses in_losses",
        "Warmed": "warm-start digest answer",
        "Archived": "archive stop",
        "add_expert": "add-expert name",
        "retire_expert": "retire-expert name",
        "add_action": "add-action name",
        "retire_action": "retire-action name",
        "set_floor": "floor name share",
        "set_explore": "explore share",
    }
    if name == "Counted" and values[0].keys() & {"unknown", "invalid"}:
        return {"event": "refusals", "counts": values[0]}
    if name == "Counted":
        return tagged_event("Settled", np.zeros(0, np.int64), np.zeros(0)) | {"repeats": values[0]}
    name, values, keywords = values if name == "Called" else (name, values, {})
    tag, *fields = layouts[name].split()
    event: Data = {"event": tag} | dict(zip(fields, values, strict=False)) | keywords
    return event | {field: float(event[field]) for field in ("floor", "share") if field in event}
