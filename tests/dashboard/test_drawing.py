import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.service.dashboard.scales import Axis, NumberFormat
from hedgerow.service.dashboard.timeline import Timeline


@given(
    st.lists(st.floats(0, 1), max_size=4), st.sampled_from([1e-6, 1, 3e7]), st.sampled_from([0, -0.5, 100])
)
def test_an_axis_holds_its_values_between_distinct_labels(shares, span, offset):
    values = [(share + offset) * span for share in shares]
    axis = Axis.around(values, (offset * span, (offset + 1) * span))
    places, labels = zip(*axis.ticks, strict=True)
    assert all(axis.low - 1e-4 * axis.step <= value <= axis.high + 1e-4 * axis.step for value in values)
    assert (places[0], places[-1]) == (0, 100)
    assert 2 <= len(set(labels)) == len(labels) <= 7


def test_figures_suit_their_size():
    assert NumberFormat.suited_to([0.0046, None], 1)(0.0046) == "0.00460"
    assert NumberFormat.suited_to([1.0], 1)(-0.25, "+") == "\N{MINUS SIGN}0.250"
    assert NumberFormat.suited_to([5000], 10_000)(5000) == "5,000"


def test_bands_stack_to_the_whole_and_leave_idle_periods_empty():
    plays = {"a": [1, 0, 6], "b": [2, 0, 1], "c": [1, 0, 1], "never": [0, 0, 0]}
    actions = [{"name": name, "decisions": row} for name, row in plays.items()]
    timeline = Timeline({"times": [0, 1, 2], "seconds": 1, "decisions": [4, 0, 8], "actions": actions})
    bands = timeline.bands("actions", most=2)
    assert [(band.name, band.share) for band in bands] == [("a", 7 / 12), ("2 others", 5 / 12)]
    boxes = [re.findall(r"M\S+ ([\d.]+)H[\d.]+V([\d.]+)", band.path) for band in bands]
    assert boxes == [[("75.00", "100.00"), ("25.00", "100.00")], [("0.00", "75.00"), ("0.00", "25.00")]]
    assert timeline.recent_shares("actions")["a"] == pytest.approx(0.75)
