"""Fitted models in scikit-learn's manner, which answer a whole batch at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.adapters.contexts import as_frame
from hedgerow.core.types import Name
from hedgerow.errors import InputError


@dataclass(frozen=True)
class Model:
    fitted: Any
    soft: bool  # it advises its probabilities, not its prediction

    @property
    def classes(self) -> list[Any]:
        """Read afresh, as the model may have been fitted again."""
        return list(np.asarray(getattr(self.fitted, "classes_", ())).tolist())

    def answers(self, contexts: Any) -> NDArray[Any]:
        """[B] predictions, or [B, C] probabilities of the classes."""
        columns = getattr(self.fitted, "feature_names_in_", None)
        if columns is not None and isinstance(contexts, list) and hasattr(contexts[0], "keys"):
            contexts = as_frame(contexts, list(columns))
        answers = np.asarray((self.fitted.predict_proba if self.soft else self.fitted.predict)(contexts))
        return answers[:, 0] if not self.soft and answers.shape[1:] == (1,) else answers


def as_model(name: Name, expert: Any) -> Model | None:
    """A model, if `expert` is one or is its `predict` or `predict_proba`."""
    method = getattr(expert, "__name__", None)
    fitted = getattr(expert, "__self__", expert) if method in ("predict", "predict_proba") else expert
    if not hasattr(fitted, "predict") and not hasattr(fitted, "predict_proba"):
        return None
    if hasattr(fitted, "__sklearn_tags__"):
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(fitted)
        except (TypeError, ValueError):
            raise InputError(f"expert {name!r} is a model that has not been fitted") from None
    return Model(fitted, soft=method == "predict_proba" or not hasattr(fitted, "predict"))
