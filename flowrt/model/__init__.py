"""Actors, actions, ports and networks. Private; knows nothing of running."""

from flowrt import digraph as digraph
