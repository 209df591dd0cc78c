"""The columns of hedgerow's own decision log, for the code that writes it and the code that reads it.

The log has one row per decision, in decision order.
"""

ID = "id"
TIME = "time"
ACTION = "action"
PROBABILITY = "probability"
REWARD = "reward"  # It is in the user's units, and empty unless the status is REWARDED or DEFAULTED.
STATUS = "status"
WORST_REWARD = "worst_reward"
BEST_REWARD = "best_reward"
FIXED = (ID, TIME, ACTION, PROBABILITY, REWARD, STATUS, WORST_REWARD, BEST_REWARD)

PENDING = "pending"
REWARDED = "rewarded"
DEFAULTED = "defaulted"
DISCARDED = "discarded"
CANCELLED = "cancelled"
STATUSES = (PENDING, REWARDED, DEFAULTED, DISCARDED, CANCELLED)

ADVICE = "advice:"

# A spreadsheet would run a cell that starts like this, so in CSV such text follows an apostrophe.
FORMULA_START = "[=+@-]"


def advice_column(expert: str, action: str | None = None) -> str:
    """Return the header for the actions that `expert` named, or for its probabilities of `action`."""
    return f"{ADVICE}{expert}" if action is None else f"{ADVICE}{expert}:{action}"
