"""Random calls on two handles of one stored bandit, against a dictionary that never forgets."""

from collections import Counter
from itertools import count

import pytest
from durable.helpers import ACTIONS, EXPERTS, Clock, replayed, state_of
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

import hedgerow as hr
from hedgerow.core import buffers
from hedgerow.errors import ConflictError, UnknownDecisionError
from hedgerow.store import journal, pages

WINDOW, MAX_PENDING = 10, 6
IDS, HANDLES = st.integers(0, 24), st.integers(0, 1)
ADVICE = st.sampled_from([{"a": "x", "b": "y"}, {"b": "z"}, {"a": {"x": 0.5, "z": 0.5}}])
NAMES = count()


class Calls(RuleBasedStateMachine):
    def __init__(self, store):
        super().__init__()
        self.store, self.name, self.clock = store, f"bandit {next(NAMES)}", Clock()
        self.asked, self.waiting, self.outcomes, self.receipts = {}, {}, {}, Counter()

    @initialize(remember=st.integers(1, 4))
    def create(self, remember):
        limits = {"window": WINDOW, "max_pending": MAX_PENDING, "remember": remember, "clock": self.clock}
        self.handles = [hr.Bandit(ACTIONS, EXPERTS, seed=1, **limits, store=self.store, name=self.name)] * 2

    @rule(handle=HANDLES)
    def restart(self, handle):
        self.handles[handle] = hr.Bandit.open(self.store, self.name, clock=self.clock)

    @rule(seconds=st.sampled_from([1, 4, 10]))
    def wait(self, seconds):
        self.clock.now += seconds
        for id in [id for id, since in self.waiting.items() if self.clock.now - since >= WINDOW]:
            self.close(id, "defaulted")

    @rule(handle=HANDLES, rows=st.dictionaries(IDS, ADVICE, min_size=1, max_size=9), honest=st.booleans())
    def choose(self, handle, rows, honest):
        if honest:
            rows = {id: self.asked.get(id, [advice])[0] for id, advice in rows.items()}
        if any(self.asked.get(id, [advice])[0] != advice for id, advice in rows.items()):
            with pytest.raises(ConflictError):
                self.handles[handle].choose_many(list(rows.values()), ids=list(rows))
            return
        for decision in self.handles[handle].choose_many(list(rows.values()), ids=list(rows)):
            if decision.id not in self.asked:
                if len(self.waiting) == MAX_PENDING:
                    self.close(next(iter(self.waiting)), "defaulted")
                self.asked[decision.id] = rows[decision.id], decision
                self.waiting[decision.id] = self.clock.now
            assert decision == self.asked[decision.id][1]

    @rule(handle=HANDLES, data=st.data(), outcome=st.sampled_from([0.0, 0.3, 1.0, "cancelled"]))
    def settle(self, handle, data, outcome):
        bandit, id = self.handles[handle], data.draw(st.sampled_from([*self.asked, "unheard of"]))
        call = bandit.cancel if outcome == "cancelled" else lambda id: bandit.update(id, outcome)
        if id not in self.asked:
            with pytest.raises(UnknownDecisionError):
                call(id)
        elif id in self.waiting:
            assert call(id) == "accepted"
            self.close(id, outcome)
        else:
            expected = {outcome: "duplicate", "defaulted": "late"}.get(self.outcomes[id], "conflicting")
            assert call(id) == expected
            self.receipts[expected] += 1

    def close(self, id, outcome):
        del self.waiting[id]
        self.outcomes[id] = outcome

    @invariant()
    def counts_agree(self):
        expected = Counter(it if isinstance(it, str) else "rewarded" for it in self.outcomes.values())
        expected.update(self.receipts, decisions=len(self.asked), pending=len(self.waiting))
        counts = self.handles[0].counts
        assert Counter(counts | {"evicted": 0, "discarded": 0}) == expected

    def teardown(self):
        for bandit in getattr(self, "handles", ()):
            with bandit._backend.transaction() as replica:
                kept = state_of(replica)
                totals = replica.metadata.traffic.totals.sum(axis=0)
            assert kept == state_of(replayed(self.store, self.name))
            kinds = ("decisions", "rewarded", "defaulted", "discarded")
            assert totals[:4].tolist() == [bandit.counts[kind] for kind in kinds]
            bandit._backend.database.close()


def test_random_calls_agree_with_the_model(store, monkeypatch):
    monkeypatch.setattr(buffers, "MAX_PAGE_BITS", 1)
    monkeypatch.setattr(buffers, "RING_BYTES", 2**10)
    monkeypatch.setattr(pages, "CACHE_BYTES", 0)
    monkeypatch.setattr(journal, "MIN_BACKLOG", 0)
    steady = {"derandomize": True, "database": None, "deadline": None, "suppress_health_check": HealthCheck}
    quick = settings(max_examples=15, stateful_step_count=40, phases=[Phase.generate], **steady)
    run_state_machine_as_test(lambda: Calls(store), settings=quick)
