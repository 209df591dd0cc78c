"""`Panel`, which turns a context into advice by asking functions and fitted models."""

import inspect
import logging
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from hedgerow.adapters.contexts import is_one_row, rows_of
from hedgerow.adapters.models import Model, as_model
from hedgerow.core.names import NameIndex
from hedgerow.core.parsing import RequestParser
from hedgerow.core.types import Name
from hedgerow.errors import InputError
from hedgerow.kernels.arrays import Floats
from hedgerow.kernels.validate import faulty_rows

Advice = dict[Name, Any]

LOG = logging.getLogger("hedgerow")
FAILURES_LOCK = threading.Lock()


class Panel:
    """A set of experts that can be asked for advice about a context.

    The advice is a plain dict, so any bandit accepts it: in memory, in a store or over HTTP. An expert
    abstains if it raises an exception or returns something that is not advice.

    Args:
        experts: The experts by name. Each is a function of one context, a fitted model, or a model's
            `predict_proba`. A function returns an action, probabilities, or None to abstain.
        actions: The number of actions, or their names. The default is the models' classes.

    Attributes:
        experts: The experts' names.
        classes: The classes of all the models.
        failures: How many times each expert has failed.
        errors: The latest error of each expert that has failed.

    Raises:
        InputError: An expert is neither a function nor a fitted model, none of a model's classes is an
            action, or `actions` is missing and no expert lists its classes.

    Example:
        >>> import hedgerow as hr
        >>> experts = {"thrifty": lambda x: "small", "by length": lambda x: "large" if len(x) > 9 else None}
        >>> panel = hr.Panel(experts, actions=["small", "large"])
        >>> panel.advise("a long question")
        {'thrifty': 'small', 'by length': 'large'}
        >>> panel.advise_many(["hi"])
        [{'thrifty': 'small', 'by length': None}]
    """

    def __init__(self, experts: Mapping[Any, Any], actions: int | Iterable[Name] | None = None) -> None:
        if not isinstance(experts, Mapping):
            raise InputError("experts must map each name to a function or a fitted model")
        self.experts = NameIndex("expert", list(experts)).names
        self._experts = {
            name: checked_expert(name, one) for name, one in zip(self.experts, experts.values(), strict=True)
        }
        self._models = {name: one for name, one in self._experts.items() if isinstance(one, Model)}
        self.classes = list(dict.fromkeys(label for one in self._models.values() for label in one.classes))
        if actions is None and not self.classes:
            raise InputError("give the panel its actions=, since no expert is a classifier that lists them")
        self._set_actions(NameIndex("action", self.classes if actions is None else actions))
        for name, model in self._models.items():
            if model.classes and self._named.keys().isdisjoint(model.classes):
                raise InputError(
                    f"expert {name!r} predicts {model.classes!r:.80}, and none is among the actions"
                )
        self.failures = dict.fromkeys(self.experts, 0)
        self.errors: dict[Name, str] = {}

    @property
    def actions(self) -> list[Name]:
        """The actions' names."""
        return list(self._named)

    def add_action(self, name: Name) -> None:
        """Allow the experts to advise a new action. Add it to the bandit too.

        Args:
            name: The action's name.

        Raises:
            ConflictError: The panel already has this action.
            InputError: The name is neither a string nor a finite number.
        """
        self._set_actions(self._requests.actions.with_member(name))

    def advise(self, context: Any) -> Advice:
        """Ask every expert about one context.

        Args:
            context: A row of features, a dict, a text, or a frame with one row.

        Returns:
            Each expert's advice by name, for `Bandit.choose`. It is None for an expert that abstains.
        """
        return self.advise_many(context if is_one_row(context) else [context])[0]

    def advise_many(self, contexts: Any) -> list[Advice]:
        """Ask every expert about a batch of contexts. Each model is called only once.

        Args:
            contexts: A list, an array, a sparse matrix or a frame, with a row for each decision.

        Returns:
            The advice for each row, for `Bandit.choose_many`.

        Raises:
            InputError: `contexts` is not a batch of rows.
        """
        if isinstance(contexts, str | Mapping) or not np.iterable(contexts):
            raise InputError("contexts must be a list, an array or a frame, with a row for each decision")
        contexts = contexts if hasattr(contexts, "shape") else list(contexts)
        size = len(contexts) if isinstance(contexts, list) else contexts.shape[0]
        if not size:
            return []
        rows = rows_of(contexts) if len(self._models) < len(self._experts) else []
        columns = [
            self._ask_model(name, one, contexts, size)
            if isinstance(one, Model)
            else [self._ask(name, one, row) for row in rows]
            for name, one in self._experts.items()
        ]
        return [dict(zip(self.experts, row, strict=True)) for row in zip(*columns, strict=True)]

    def __repr__(self) -> str:
        failures = sum(self.failures.values())
        return f"<Panel: {len(self.experts)} experts, {len(self._named)} actions, {failures:,} failures>"

    def _set_actions(self, actions: NameIndex) -> None:
        self._requests, self._named = RequestParser(None, actions), {name: name for name in actions.names}

    def _ask_model(self, name: Name, model: Model, contexts: Any, size: int) -> list[Any]:
        try:
            answers = model.predictions(contexts)
            if len(answers) != size:
                raise InputError(f"it gave {len(answers)} answers to {size} contexts")
            opinions = answers.tolist()
            if model.soft and (classes := model.classes):
                opinions = [dict(zip(classes, row, strict=True)) for row in opinions]
                if self._named.keys() >= set(classes) and are_probabilities(answers):
                    return list(opinions)
            with suppress(KeyError, TypeError):
                return list(map(self._named.__getitem__, opinions))
        except Exception as error:
            self._record_failure(name, error, size)
            return [None] * size
        # Some answers are not plain action names, so each is checked by itself.
        return [self._ask(name, lambda opinion: opinion, opinion) for opinion in opinions]

    def _ask(self, name: Name, function: Any, context: Any) -> Any:
        try:
            return self._checked(function(context))
        except Exception as error:
            self._record_failure(name, error, 1)
            return None

    def _checked(self, opinion: Any) -> Any:
        """Validate one expert's advice, and return None, an action's name, or probabilities by name."""
        actions = self._requests.actions
        if opinion is None:
            return None
        if isinstance(opinion, str | int) or not isinstance(opinion, Mapping | list | tuple | np.ndarray):
            return actions.names[actions.position(opinion)]
        shares = self._requests.distribution(opinion)
        if not any(shares):
            return None
        if not are_probabilities(np.array(shares)):
            raise InputError(f"probabilities must sum to 1, with none below 0, not {shares!r:.80}")
        return {action: share for action, share in zip(actions.names, shares, strict=True) if share}

    def _record_failure(self, name: Name, error: Exception, times: int) -> None:
        with FAILURES_LOCK:
            first = name not in self.errors
            self.failures[name] += times
            self.errors[name] = f"{type(error).__name__}: {error}"
        if first:
            LOG.warning(
                "Expert %r failed, so it abstains; Panel.failures counts any more.", name, exc_info=error
            )


def are_probabilities(shares: Floats) -> bool:
    return bool(not faulty_rows(shares).any() and shares.any(axis=-1).all())


def checked_expert(name: Name, expert: Any) -> Any:
    """Return `expert` as a `Model` or a function, or raise `InputError` if it is neither."""
    if model := as_model(name, expert):
        return model
    if not callable(expert) or inspect.iscoroutinefunction(expert):
        raise InputError(
            f"expert {name!r} must be an ordinary function or a fitted model, not {expert!r:.80}"
        )
    return expert
