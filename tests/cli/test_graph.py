"""`flowrt graph`."""

from pathlib import Path
from xml.etree import ElementTree

from support.command import write_app

from flowrt.cli import main

APP = """
    from flowrt import actors

    def network(*, stages: int = 1):
        print("building")
        net = fr.Network()
        net.connect(actors.iterate([1]), *(actors.map(abs) for _ in range(stages)))
        return net
"""


def test_dot_alone_goes_to_standard_output(capsys):
    assert main(["graph", str(write_app(APP)), "--stages", "3"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("digraph {")
    assert printed.count(" -> ") == 3


def test_a_picture_of_a_network_that_is_not_wired_to_its_end():
    assert main(["graph", str(write_app(APP)), "--output", "n.svg"]) == 0
    assert [e.text for e in ElementTree.parse("n.svg").findall(".//{*}text")] == ["iterate", "abs"]


def test_refusals(capsys):
    app = str(write_app(APP))
    assert main(["graph", app, "--output", "n.svg", "--stages", "300"]) == 2
    assert "Write a .dot file" in capsys.readouterr().err
    assert main(["graph", app, "--output", "n.png"]) == 2
    assert main(["graph", app, "--output", "missing/n.dot"]) == 1
    assert not list(Path().glob("n.*"))
