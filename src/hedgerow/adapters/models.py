"""Use a fitted model with scikit-learn's interface as an expert that answers a whole batch at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.adapters.contexts import as_frame
from hedgerow.core.types import Name
from hedgerow.errors import InputError


@dataclass(frozen=True)
class Model:
    """A fitted model, and which of its methods gives the advice."""

    fitted: Any
    soft: bool  # If this is set, it advises its class probabilities instead of its prediction.

    @property
    def classes(self) -> list[Any]:
        """The model's classes. They are not cached, because the model may be fitted again."""
        return list(np.asarray(getattr(self.fitted, "classes_", ())).tolist())

    def predictions(self, contexts: Any) -> NDArray[Any]:
        """Return [B] predictions or, if the model is `soft`, [B, C] class probabilities."""
        columns = getattr(self.fitted, "feature_names_in_", None)
        if columns is not None and isinstance(contexts, list) and hasattr(contexts[0], "keys"):
            contexts = as_frame(contexts, list(columns))
        answers = np.asarray((self.fitted.predict_proba if self.soft else self.fitted.predict)(contexts))
        return answers[:, 0] if not self.soft and answers.shape[1:] == (1,) else answers


def as_model(name: Name, expert: Any) -> Model | None:
    """Wrap `expert` if it is a model, or a model's `predict` or `predict_proba`. Otherwise return None."""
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
