"""From the arguments of a call of dpnp to those of its adapter. dpnp's signature decides."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from dpops._patch.declining import DeclinedError, require

_Parameter = inspect.Parameter


class _Form(NamedTuple):
    """What follows from the number of a call's positional arguments, and its keywords."""

    names: tuple[str, ...]  # dpnp's names for the positional arguments.
    unknown: tuple[str, ...]  # The options among the arguments that the adapter does not know.


class Translator:
    def __init__(self, original: Callable[..., Any], adapter: Callable[..., Any]) -> None:
        """Raise ValueError for a signature that the adapter was not written for."""
        self._adapter, self._signature = adapter, inspect.signature(original)
        theirs = [
            each for each in self._signature.parameters.values() if each.kind != each.VAR_KEYWORD
        ]
        ours = inspect.signature(adapter).parameters
        count = sum(each.kind != each.KEYWORD_ONLY for each in ours.values())
        self._leading = [each.name for each in theirs[:count]]
        self._known = {*self._leading, *[*ours][count:]}
        self._defaults = {
            each.name: each.default for each in theirs if each.default is not each.empty
        }
        needed = {each.name for each in theirs} - self._defaults.keys()
        is_variadic = any(each.kind == each.VAR_POSITIONAL for each in theirs)
        if (
            len(theirs) < count
            or is_variadic
            or needed - self._known
            or self._defaults.keys() & self._leading
        ):
            raise ValueError(f"{original.__name__}{self._signature} is not known")
        self._known_defaults = {n: value for n, value in self._defaults.items() if n in self._known}
        self._forms: dict[tuple[Any, ...], _Form] = {}

    def _form_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Form:
        try:
            names = (*self._signature.bind(*args, **kwargs).arguments,)[: len(args)]
        except TypeError:
            raise DeclinedError("the arguments do not fit the signature") from None
        return _Form(names, tuple(name for name in (*names, *kwargs) if name not in self._known))

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        key = (len(args), *kwargs)
        form = self._forms.get(key) or self._forms.setdefault(key, self._form_of(args, kwargs))
        given = dict(self._known_defaults, **kwargs)
        given.update(zip(form.names, args, strict=True))
        for name in form.unknown:
            require(
                given.pop(name) is self._defaults.get(name, _Parameter.empty), f"{name} is given"
            )
        return self._adapter(*[given.pop(name) for name in self._leading], **given)
