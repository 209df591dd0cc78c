"""Changing a bandit's settings, which keeps what it has learned."""

from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow.core.events import Configured
from hedgerow.core.priors import Shares, floors_for
from hedgerow.core.state import BanditState
from hedgerow.verdict.settings import change_incumbent

CONFIGURABLE = Configured.__struct_fields__


def configure(state: BanditState, floors: Shares = None, **given: Any) -> None:
    """Do the work of `Bandit.configure`. A setting that is None stays as it is."""
    given = {name: value for name, value in given.items() if value is not None}
    settings, driver, names = replace(state.settings, **given), state.driver, state.weighed.names
    if (incumbent := state.incumbent(settings.incumbent)) is not None:
        settings.incumbent = names[incumbent]
    if settings.explore not in (0, "auto"):
        state.algorithm.require("takes_floors", "explore")
    shares = None if floors is None else floors_for(state.algorithm, state.weighed, floors, np.zeros(0))

    # The decisions that have closed, or should have, do so under the old settings.
    state.close_windows()
    driver.tracker.catch_up(driver.engine.ledger)
    driver.tracker.preview = None
    if settings.incumbent != state.settings.incumbent and incumbent is not None:
        change_incumbent(driver.tracker.evidence, incumbent)
    state.settings = settings
    driver.apply(settings)
    state.review_next()
    if shares is not None:
        driver.set_floors(shares)
        floors = {names[position]: float(shares[position]) for position in np.flatnonzero(shares)}
    state.emit(Configured(floors=floors, **{name: getattr(settings, name) for name in given}))
