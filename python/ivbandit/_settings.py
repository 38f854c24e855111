"""Objects that their constructor's arguments describe in full."""

from typing import Any


class Settings:
    """Gives a repr, equality and pickling to a class that records its arguments in _settings."""

    _settings: dict[str, Any]

    def __repr__(self) -> str:
        return describe(self, self._settings)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._settings == self._settings

    def __hash__(self) -> int:
        return hash((type(self), *self._settings.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self._settings)

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["_settings"][name]
        except KeyError:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}") from None

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")
        super().__setattr__(name, value)


def describe(item: object, settings: dict[str, Any]) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    return f"{type(item).__name__}({arguments})"


def _rebuild(kind: type, settings: dict[str, Any]) -> Any:
    return kind(**settings)
