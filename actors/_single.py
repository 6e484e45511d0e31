"""The base of actors that carry something from one token to the next."""

from typing import NoReturn

import flowrt as fr


class Single(fr.Actor):
    def replicated(self, count: int, *, ordered: bool = True) -> NoReturn:
        raise fr.NetworkError(
            f"{self._part.name} cannot be replicated: it must see all tokens, and each replica "
            "would see only some. Do the heavy work in an actor before it, and replicate that."
        )
