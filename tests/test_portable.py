import pickle
import threading
from urllib.error import HTTPError

import pytest

import flowrt as fr
from flowrt.portable import portable


class TakesTwo(Exception):
    def __init__(self, code, why):
        super().__init__(f"{code}: {why}")
        self.code, self.lock = code, threading.Lock()


class Rewords(Exception):
    def __init__(self, code):
        super().__init__(f"status {code}")
        self.code = code


def crossed(error):
    return pickle.loads(pickle.dumps(portable(error)))


@pytest.mark.parametrize("kind", [TakesTwo, Rewords, HTTPError])
def test_an_exception_keeps_its_class_its_text_and_its_attributes(kind):
    with open(__file__, "rb") as reply:  # noqa: PTH123
        arguments = {TakesTwo: (404, "no"), Rewords: (404,), HTTPError: ("u", 404, "no", {}, reply)}
        copy = crossed(crossed(error := kind(*arguments[kind])))
    assert (type(copy), str(copy), copy.code) == (kind, str(error), 404)


def test_one_whose_class_has_no_name_keeps_what_decides_the_exit_status():
    class Local(fr.InputError): ...

    class Other(Exception): ...

    assert repr(crossed(Local("bad"))) == "InputError('bad')"
    assert repr(crossed(Other("bad"))) == "RuntimeError('Other: bad')"
