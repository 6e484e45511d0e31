import pytest


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Runs leave their traces in the current folder."""
    monkeypatch.chdir(tmp_path)
