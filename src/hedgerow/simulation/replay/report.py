"""A replay in words, tables and charts."""

from typing import TYPE_CHECKING

from hedgerow.algorithms.even_split import EvenSplit
from hedgerow.data.replay.outcomes import Scale
from hedgerow.report.blocks import (
    Block,
    Caution,
    Chart,
    Facts,
    Lead,
    Note,
    Section,
    Table,
    count,
    number,
    percent,
)
from hedgerow.simulation.replay.run import Replay

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LISTED = 8
MEASURES = {"label": "Right", "loss": "Mean loss", "reward": "Mean reward"}


def describe(replay: Replay) -> list[Block]:
    facts = {
        "Rounds": replay.rounds,
        "Experts": len(replay.table.experts or ()),
        "Actions": replay.problem.actions,
    }
    facts |= {"Seeds": len(replay.seeds), "Delay": replay.delay}
    caption = f"Each learner's weight on each {noun(replay)}, averaged over the seeds."
    if not all(algorithm.knows_probabilities for algorithm in replay.algorithms.values()):
        caption += " Thompson sampling has no weights, so its recent shares of the traffic are shown."
    weights = Chart(replay.plot_weights, caption)
    return [
        *answer(replay),
        *map(Caution, replay.table.cautions),
        Facts({label: f"{value:,}" for label, value in facts.items() if value}),
        Section("Learners", learners(replay)),
        *([Section("Leaderboard", leaderboard(replay, replay.witness))] if replay.witness else []),
        Section("Weights over time", [weights]),
        Section(f"{noun(replay).capitalize()}s in hindsight", [*agreement(replay), *records(replay)]),
    ]


def answer(replay: Replay) -> list[Block]:
    """How the first algorithm did against the best expert, and against an A/B test."""
    scale, rounds, best = replay.table.scale, replay.rounds, replay.best
    name, loss = next(iter(replay.algorithms)), float(replay.losses[0].mean())
    answered, split_loss = int(replay.hindsight.answered[best]), even_split_loss(replay)
    # A sleeper is charged what the learner was, so this difference counts only its awake rounds.
    behind = loss - float(replay.expert_losses[0, best])
    where = "" if answered == rounds else f" in the {count(answered, 'round')} that it answered"
    seen = (
        "every action's outcome"
        if replay.algorithms[name].full_information
        else "only what its own choices earned"
    )
    figure = in_own_terms(scale, loss / rounds)
    outcome = (
        f"been right in {figure} of rounds"
        if scale.kind == "label"
        else f"had a mean {scale.kind} of {figure}"
    )
    return [
        Lead(
            f"Seeing {seen}, the learner '{name}' would have {outcome}. "
            f"The best {noun(replay)} in hindsight, '{replay.best_expert}', "
            f"had {in_own_terms(scale, replay.best_expert_loss / answered)}{where}, and an A/B test that splits "
            f"the traffic evenly throughout would have had {in_own_terms(scale, split_loss / rounds)}."
        ),
        f"In total that is {difference(scale, loss - split_loss)} the A/B test, "
        f"and {difference(scale, behind)} the best {noun(replay)}{where and ' in its rounds'}.",
    ]


def even_split_loss(replay: Replay) -> float:
    """As played, if it was, so that the words match the table; otherwise its expectation."""
    for algorithm, losses in zip(replay.algorithms.values(), replay.losses, strict=True):
        if isinstance(algorithm, EvenSplit):
            return float(losses.mean())
    return replay.hindsight.split_loss


def learners(replay: Replay) -> list[Block]:
    scale = replay.table.scale
    rows = [
        [name, in_own_terms(scale, loss), f"{regret:z,.1f}", "-" if error is None else f"{error:,.1f}"]
        for name, regret, error, loss in replay.summary().rows()
    ]
    headers = ["Learner", MEASURES[scale.kind], "Regret", "Standard error"]
    unit = "mistakes" if scale.kind == "label" else "total loss"
    notes = [
        f"Regret is the learner's {unit} less the best {noun(replay)}'s; below zero, the learner did better."
    ]
    if scale.kind == "reward" or (scale.low, scale.high) != (0, 1):
        notes.append(
            f"A {scale.kind} of {scale.from_loss(0):g} counts as a loss of 0, and {scale.from_loss(1):g} as 1."
        )
    if abstentions(replay):
        notes.append(
            "Each expert is compared in the rounds that it answered, and the largest regret is shown."
        )
    notes.append("The standard error covers the learner's own randomness on these rows, not other traffic.")
    lowest = int(replay.losses.mean(axis=1).argmin())
    return [Table(headers, rows, highlight=[lowest]), Note(" ".join(notes)), replay.regret_chart()]


def leaderboard(replay: Replay, learner: str) -> list[Block]:
    scale, verdict, shown = replay.table.scale, replay.verdict(), replay.leaderboard().head(MAX_LISTED)

    def figure(value: float | None) -> str:
        return percent(value) if scale.kind == "label" else number(value)

    def draw() -> "Figure":
        from hedgerow.report.forest import forest

        loss = replay.losses[list(replay.algorithms).index(learner), 0] / replay.rounds
        return forest(shown, scale.from_loss(loss), (scale.from_loss(1), scale.from_loss(0)))

    rows = [
        [name, figure(value), f"{figure(lower)} to {figure(upper)}", f"{effective:,.0f}"]
        for name, value, lower, upper, effective, *_ in shown.rows()
    ]
    headers = [noun(replay).capitalize(), MEASURES[scale.kind], "95% interval", "Effective rounds"]
    return [
        verdict.reason,
        Chart(draw, f"Each {noun(replay)}'s value and interval. Grey ones have been shown to be beaten."),
        Table(headers, rows, highlight=[i for i, row in enumerate(rows) if row[0] == verdict.expert]),
        Note(
            f"What '{learner}' could have told you in its first run, without hindsight, ranked by the worse "
            "end of the interval. A learner seldom "
            "plays what looks worse; a live Bandit's explore= spends some traffic on a sooner verdict."
        ),
    ]


def agreement(replay: Replay) -> list[Block]:
    found = replay.agreement
    if found is None or replay.problem.experts == 1:
        return []
    effective = " to ".join(dict.fromkeys([f"{found.lower:.1f}", f"{found.upper:.1f}"]))
    sampled = f" (judged on {found.rounds:,} evenly spaced rounds)" if found.rounds < replay.rounds else ""
    return [
        f"In an average round the {replay.problem.experts:,} experts hold {effective} distinct opinions, "
        f"and in {percent(found.unanimous)} of rounds all who answer agree{sampled}. "
        "The fewer the opinions, the more experts each outcome tests at once."
    ]


def records(replay: Replay) -> list[Block]:
    hindsight, scale, names = replay.hindsight, replay.table.scale, replay.experts
    listed = [expert for expert in hindsight.ranking[:MAX_LISTED] if hindsight.answered[expert]]
    columns = {
        noun(replay).capitalize(): [names[expert] for expert in listed],
        MEASURES[scale.kind]: [
            in_own_terms(scale, hindsight.losses[i] / hindsight.answered[i]) for i in listed
        ],
        "Answered": [f"{hindsight.answered[expert]:,}" for expert in listed],
        f"Final weight in {next(iter(replay.algorithms))}": [
            percent(replay.weights[0, -1, i]) for i in listed
        ],
    }
    notes = [f"The best {len(listed)} of {len(names):,}."] if len(listed) < len(names) else []
    if abstentions(replay):
        notes.append("Ranked by the total saved against an even split, so silence earns nothing.")
    else:
        del columns["Answered"]
    table = Table(list(columns), list(zip(*columns.values(), strict=True)), highlight=[0])
    return [table, Note(" ".join(notes))] if notes else [table]


def noun(replay: Replay) -> str:
    return "expert" if replay.problem.advised else "action"


def abstentions(replay: Replay) -> bool:
    return bool((replay.hindsight.answered < replay.rounds).any())


def in_own_terms(scale: Scale, mean_loss: float) -> str:
    value = scale.from_loss(mean_loss)
    return percent(value) if scale.kind == "label" else number(value, 4)


def difference(scale: Scale, extra_loss: float) -> str:
    """'12 fewer mistakes than', '3.5 more reward than'."""
    if abs(extra_loss) < 1e-6:
        return "level with"
    amount = number(abs(extra_loss) * (scale.high - scale.low), 2)
    if scale.kind == "label":
        return f"{amount} {'more' if extra_loss > 0 else 'fewer'} mistakes than"
    return f"{amount} {'more' if (extra_loss > 0) == (scale.kind == 'loss') else 'less'} {scale.kind} than"
