"""The most that the service takes. Nesting needs no limit of its own: `messages` has no open-ended type."""

BODY_BYTES = 2**24
BODY_SECONDS = 60  # Once a body has begun to arrive, the rest must follow within this time.
BATCH = 10_000  # A request holds at most this many decisions or rewards.
CELLS = 2**24  # A batch of advice holds at most this many numbers, once it is laid out as arrays.
MEMBERS = 10_000  # This limits the experts, and separately the actions.
COLUMNS = 20_000  # This limits the log of a warm start.
NAME = 256  # The name of an expert or an action has at most this many characters.
BANDITS = 1_000
PENDING = 10_000_000  # This limits both `max_pending` and `remember`.
WAITING_BYTES = 2**28  # This limits the bodies, whole or in part, of unanswered requests.
