"""scikit-learn's estimator conventions, without depending on scikit-learn."""

import abc
import copy
import inspect
import sys
from functools import partial
from typing import Any, Self

import numpy as np

from ivbandit import _core, _inputs
from ivbandit._inputs import Floats, in_order
from ivbandit._locks import new_lock
from ivbandit._names import unknown
from ivbandit._saving import Saveable
from ivbandit._settings import describe


class NotFittedError(ValueError, AttributeError):
    """The model was used before `fit`."""


def _not_fitted() -> type[Exception]:
    """scikit-learn's own error, for those who have loaded it."""
    return getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)


class Estimator(Saveable):
    """Subclasses store each constructor argument under its own name, and the core in `_model`."""

    _model: Any = None
    threads: int | None
    n_features_in_: int
    feature_names_in_: Any

    def __init__(self) -> None:
        self._lock = new_lock()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Gives the model's settings, as scikit-learn expects.

        Args:
            deep: It is ignored, since the model holds no other estimator.

        Returns:
            A dictionary of the constructor's arguments.
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Changes some settings, which take effect at the next :meth:`fit`.

        Args:
            **params: New values for any of the constructor's arguments.

        Returns:
            The model itself.
        """
        current = self.get_params()
        for name in params.keys() - current.keys():
            raise ValueError(unknown("option", name, current))
        type(self)(**current | params)  # Checks the values.
        vars(self).update(params)
        return self

    def get_metadata_routing(self) -> Any:
        """Tells scikit-learn to pass on all that fitting and scoring take beyond X and y.

        Returns:
            A ``MetadataRequest`` of scikit-learn's.
        """
        if hasattr(self, "_metadata_request"):  # scikit-learn's `clone` keeps this name.
            return copy.deepcopy(self._metadata_request)
        from sklearn.utils.metadata_routing import MetadataRequest  # Only its users call this.

        request = MetadataRequest(owner=type(self).__name__)
        for method in filter(partial(hasattr, self), ("fit", "partial_fit", "score")):
            for name in inspect.signature(getattr(self, method)).parameters.keys() - {"X", "y"}:
                getattr(request, method).add_request(param=name, alias=True)
        return request

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Changes what scikit-learn passes on to :meth:`fit`, as for its own estimators.

        Args:
            **requests: For an argument, whether to pass it, or the name under which it comes.

        Returns:
            The model itself.
        """
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Changes what scikit-learn passes on to :meth:`score`, as for its own estimators.

        Args:
            **requests: For an argument, whether to pass it, or the name under which it comes.

        Returns:
            The model itself.
        """
        return self._request("score", requests)

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in (own := getattr(routing, method)).requests:
                raise TypeError(unknown("option", name, own.requests))
            own.add_request(param=name, alias=alias)
        self._metadata_request: Any = routing
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        given = self.get_params().items()
        return describe(
            self, {key: value for key, value in given if value != defaults[key].default}
        )

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags  # Only scikit-learn calls this.

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": self._model and self._to_bytes(), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        model = state["_model"] and _core.from_bytes(state["_model"])
        parameters = inspect.signature(type(self)).parameters  # An older pickle may lack some.
        defaults = {name: parameter.default for name, parameter in parameters.items()}
        vars(self).update(defaults | state, _model=model, _lock=new_lock())

    @staticmethod
    @abc.abstractmethod
    def _arguments(options: dict[str, Any]) -> dict[str, Any]:
        """The constructor's arguments, from the core's options."""

    def _to_bytes(self) -> bytes:
        with self._lock:
            return _core.to_bytes(self._fitted())

    def _restore(self, core: Any) -> Self:
        vars(self).update(vars(type(self)(**self._arguments(core.options()))))
        self._adopt(core)
        return self

    def _fitted(self) -> Any:
        if self._model is None:
            raise _not_fitted()(f"this {type(self).__name__} has not been fitted; call fit first")
        return self._model

    def _adopt(self, model: Any) -> None:
        with self._lock:
            self._model, self.n_features_in_ = model, model.columns()
            vars(self).pop("feature_names_in_", None)
            if names := model.options()["column_names"]:
                self.feature_names_in_ = np.array(names, dtype=object)

    def _points(self, X: Any) -> Floats:
        points = in_order(X, "X", list(getattr(self, "feature_names_in_", ())))
        if self.n_features_in_ == 1:
            return _inputs.upright(points, points.size)
        is_flat = points.shape[1] == 1 and np.asarray(X).ndim == 1
        return points.reshape(1, -1) if is_flat and len(points) == self.n_features_in_ else points

    def _evaluate(self, method: str, X: Any) -> Floats:
        with self._lock:
            function = getattr(self._fitted(), method)
            values: Floats = function(self._points(X), _inputs.threads(self.threads))
        return values
