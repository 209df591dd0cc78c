"""The default algorithm, and the learned expert that it adds to the user's."""

from hedgerow.algorithms.auto.learner import Auto

__all__ = ["Auto"]
