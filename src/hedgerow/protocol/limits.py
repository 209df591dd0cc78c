"""The most that the service takes. Nesting needs no limit of its own: `messages` has no open-ended type."""

BODY_BYTES = 2**24
BATCH = 10_000  # decisions or rewards in a request
CELLS = 2**24  # numbers in a batch of advice, once it is laid out as arrays
MEMBERS = 10_000  # experts, and actions
COLUMNS = 20_000  # in the log of a warm start
NAME = 256  # characters in the name of an expert or an action
BANDITS = 1_000
PENDING = 10_000_000  # the highest max_pending, and remember
WAITING_BYTES = 2**28  # of requests that have been read but not answered
