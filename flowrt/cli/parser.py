"""How typed functions become command lines, for flowrt's commands and for apps alike."""

from typing import Annotated, Any

from cyclopts import App, Parameter

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]


def make(name: str, **options: Any) -> App:
    defaults: dict[str, Any] = {
        "default_parameter": Parameter(negative_iterable=(), negative_none=()),
        "version_flags": [],
        "print_error": False,
        "exit_on_error": False,
    }
    return App(name=name, **defaults | options)
