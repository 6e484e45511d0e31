import pytest


@pytest.fixture(autouse=True)
def firing_loop():
    """Once is enough: compiled code does not use the plain actors' short cut."""
