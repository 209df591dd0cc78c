"""Describe a replay in text, tables and charts."""

from typing import TYPE_CHECKING

from hedgerow.algorithms.even_split import EvenSplit
from hedgerow.data.replay.outcomes import Scale
from hedgerow.phrases import count, number, percent
from hedgerow.report.blocks import Block, Caution, Chart, Facts, Lead, Note, Section, TableBlock
from hedgerow.simulation.replay.analysis import ReplayAnalysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LISTED = 8
MEASURE_HEADERS = {"label": "Right", "loss": "Mean loss", "reward": "Mean reward"}


def describe(replay: ReplayAnalysis) -> list[Block]:
    """Return all the blocks of the report."""
    facts = {"Rounds": replay.rounds, "Experts": len(replay.table.experts or ())}
    facts |= {"Actions": replay.problem.actions, "Seeds": len(replay.seeds), "Delay": replay.delay}
    caption = f"Each learner's weight on each {noun(replay)}, averaged over the seeds."
    if not all(algorithm.knows_probabilities for algorithm in replay.algorithms.values()):
        caption += " Thompson sampling has no weights, so its recent shares of the traffic are shown."
    learner, in_hindsight = replay.leaderboard_algorithm, agreement_blocks(replay) + hindsight_blocks(replay)
    return [
        *headline(replay),
        *map(Caution, replay.table.cautions),
        Facts({label: f"{value:,}" for label, value in facts.items() if value}),
        Section("Learners", learner_blocks(replay)),
        *([Section("Leaderboard", leaderboard_blocks(replay, learner))] if learner else []),
        Section("Weights over time", [Chart(replay.plot_weights, caption)]),
        Section(f"{noun(replay).capitalize()}s in hindsight", in_hindsight),
    ]


def headline(replay: ReplayAnalysis) -> list[Block]:
    """Say how the first algorithm did against the best expert and against an A/B test."""
    scale, rounds, best = replay.table.scale, replay.rounds, replay.best
    name, loss = next(iter(replay.algorithms)), float(replay.losses[0].mean())
    answered, split_loss = int(replay.hindsight.answered[best]), even_split_loss(replay)
    # An expert that abstains is charged the learner's loss, so this counts only the rounds that it answered.
    behind = loss - float(replay.expert_losses[0, best])
    where = "" if answered == rounds else f" in the {count(answered, 'round')} that it answered"
    sees_all = replay.algorithms[name].full_information
    seen = "every action's outcome" if sees_all else "only what its own choices earned"
    mean, kind = format_outcome(scale, loss / rounds), scale.kind
    outcome = f"been right in {mean} of rounds" if kind == "label" else f"had a mean {kind} of {mean}"
    return [
        Lead(
            f"Seeing {seen}, the learner '{name}' would have {outcome}. "
            f"The best {noun(replay)} in hindsight, '{replay.best_expert}', "
            f"had {format_outcome(scale, replay.best_expert_loss / answered)}{where}, and an A/B test that splits "
            f"the traffic evenly throughout would have had {format_outcome(scale, split_loss / rounds)}."
        ),
        f"In total that is {format_difference(scale, loss - split_loss)} the A/B test, "
        f"and {format_difference(scale, behind)} the best {noun(replay)}{where and ' in its rounds'}.",
    ]


def even_split_loss(replay: ReplayAnalysis) -> float:
    """Return an even split's total loss: from its runs if it was run, to match the table, or else expected."""
    for algorithm, losses in zip(replay.algorithms.values(), replay.losses, strict=True):
        if isinstance(algorithm, EvenSplit):
            return float(losses.mean())
    return replay.hindsight.split_loss


def learner_blocks(replay: ReplayAnalysis) -> list[Block]:
    scale = replay.table.scale
    rows = [
        [name, format_outcome(scale, loss), f"{regret:z,.1f}", "-" if error is None else f"{error:,.1f}"]
        for name, regret, error, loss in replay.summary().rows()
    ]
    headers = ["Learner", MEASURE_HEADERS[scale.kind], "Regret", "Standard error"]
    unit = "mistakes" if scale.kind == "label" else "total loss"
    notes = [
        f"Regret is the learner's {unit} less the best {noun(replay)}'s; below zero, the learner did better."
    ]
    if scale.kind == "reward" or (scale.low, scale.high) != (0, 1):
        best, worst = scale.from_loss(0), scale.from_loss(1)
        notes.append(f"A {scale.kind} of {best:g} counts as a loss of 0, and {worst:g} as 1.")
    if has_abstentions(replay):
        notes.append(
            "Each expert is compared in the rounds that it answered, and the largest regret is shown."
        )
    notes.append("The standard error covers the learner's own randomness on these rows, not other traffic.")
    lowest = int(replay.losses.mean(axis=1).argmin())
    return [TableBlock(headers, rows, highlight=[lowest]), Note(" ".join(notes)), replay.regret_chart()]


def leaderboard_blocks(replay: ReplayAnalysis, learner: str) -> list[Block]:
    scale, verdict, shown = replay.table.scale, replay.verdict(), replay.leaderboard().head(MAX_LISTED)

    def format_value(value: float | None) -> str:
        return percent(value) if scale.kind == "label" else number(value)

    def draw() -> "Figure":
        from hedgerow.report.forest import forest

        loss = replay.losses[list(replay.algorithms).index(learner), 0] / replay.rounds
        return forest(shown, scale.from_loss(loss), (scale.from_loss(1), scale.from_loss(0)))

    rows = [
        [name, format_value(value), f"{format_value(lower)} to {format_value(upper)}", percent(coverage, 0)]
        for name, value, lower, upper, coverage in shown[
            "expert", "value", "lower", "upper", "coverage"
        ].rows()
    ]
    headers = [noun(replay).capitalize(), MEASURE_HEADERS[scale.kind], "95% interval", "Answers"]
    if not has_abstentions(replay):
        headers, *rows = (row[:-1] for row in (headers, *rows))
    return [
        verdict.reason,
        *([] if replay.aim.incumbent is None else [replay.lift().reason]),
        Chart(draw, f"Each {noun(replay)}'s value and interval. Grey ones have been shown to be beaten."),
        TableBlock(headers, rows, highlight=[i for i, row in enumerate(rows) if row[0] == verdict.expert]),
        Note(f"What '{learner}' could have told you in its first run, without hindsight."),
    ]


def agreement_blocks(replay: ReplayAnalysis) -> list[Block]:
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


def hindsight_blocks(replay: ReplayAnalysis) -> list[Block]:
    hindsight, scale, names = replay.hindsight, replay.table.scale, replay.experts
    listed = [expert for expert in hindsight.ranking[:MAX_LISTED] if hindsight.answered[expert]]
    headers = [noun(replay).capitalize(), MEASURE_HEADERS[scale.kind], "Answered"]
    headers.append(f"Final weight in {next(iter(replay.algorithms))}")
    rows = []
    for expert in listed:
        answered, weight = hindsight.answered[expert], percent(replay.weights[0, -1, expert])
        mean = format_outcome(scale, hindsight.losses[expert] / answered)
        rows.append([names[expert], mean, f"{answered:,}", weight])
    notes = [f"The best {len(listed)} of {len(names):,}."] if len(listed) < len(names) else []
    if has_abstentions(replay):
        notes.append("Ranked by the total saved against an even split, so silence earns nothing.")
    else:
        for row in headers, *rows:
            del row[2]  # Every expert answered every round.
    table = TableBlock(headers, rows, highlight=[0])
    return [table, Note(" ".join(notes))] if notes else [table]


def noun(replay: ReplayAnalysis) -> str:
    return "expert" if replay.problem.advised else "action"


def has_abstentions(replay: ReplayAnalysis) -> bool:
    return bool((replay.hindsight.answered < replay.rounds).any())


def format_outcome(scale: Scale, mean_loss: float) -> str:
    """Format a mean loss in the table's own units: an accuracy, a loss or a reward."""
    value = scale.from_loss(mean_loss)
    return percent(value) if scale.kind == "label" else number(value, 4)


def format_difference(scale: Scale, extra_loss: float) -> str:
    """Format a difference in total loss, as in '12 fewer mistakes than' or '3.5 more reward than'."""
    if abs(extra_loss) < 1e-6:
        return "level with"
    amount = number(abs(extra_loss) * (scale.high - scale.low), 2)
    if scale.kind == "label":
        return f"{amount} {'more' if extra_loss > 0 else 'fewer'} mistakes than"
    return f"{amount} {'more' if (extra_loss > 0) == (scale.kind == 'loss') else 'less'} {scale.kind} than"
