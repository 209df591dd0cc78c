"""A bandit's state and rules, which are the same in memory, in a store and behind the service."""
