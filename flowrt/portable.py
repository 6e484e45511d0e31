"""Sending an exception to another process.

Pickle calls an exception's class with its `args`, which is wrong wherever `__init__` takes others.
"""

import contextlib
import pickle
from dataclasses import dataclass
from typing import Any

from flowrt.errors import InputError, OutputError


def portable(error: BaseException) -> object:
    """What unpickles as `error`: if need be without some attributes, or as a plainer type."""
    nearly = None
    for packed in (error, _InParts(error)):
        with contextlib.suppress(Exception):
            copy = pickle.loads(pickle.dumps(packed))
            if str(copy) == str(error):
                return packed
            nearly = packed  # Its text may differ only by an object's address.
    if nearly is not None:
        return nearly
    ours = next((kind for kind in (InputError, OutputError) if isinstance(error, kind)), None)
    return ours(str(error)) if ours else RuntimeError(f"{type(error).__name__}: {error}")


@dataclass(frozen=True)
class _InParts:
    error: BaseException

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = {name: _or_none(value) for name, value in vars(self.error).items()}
        return _put_together, (type(self.error), self.error.args, attributes)


def _or_none(value: object) -> object:
    try:
        pickle.loads(pickle.dumps(value))
    except Exception:
        return None
    return value


def _put_together(kind: type[BaseException], args: Any, attributes: Any) -> BaseException:
    error = kind.__new__(kind)
    object.__setattr__(error, "args", args)
    vars(error).update(attributes)
    return error
