"""Python source in the making."""

import contextlib
from collections.abc import Iterator
from typing import Any


class Script:
    def __init__(self, scope: dict[str, Any]) -> None:
        #: The globals of the code.
        self.scope = scope
        self._lines: list[str] = []
        self._depth = 0

    def write(self, *lines: str) -> None:
        self._lines += ("    " * self._depth + line for line in lines)

    @contextlib.contextmanager
    def block(self, opening: str) -> Iterator[None]:
        self.write(opening + ":")
        self._depth += 1
        yield
        self._depth -= 1

    def function(self, name: str) -> Any:
        """Run the source, and return the function that it defines."""
        exec(compile("\n".join(self._lines), f"<{name}>", "exec"), self.scope)
        return self.scope[name]
