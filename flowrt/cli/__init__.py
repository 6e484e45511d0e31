"""The command line: one module a command. Private."""

from flowrt.cli.main import main

__all__ = ["main"]
