"""Actors, actions, ports and networks. Private; knows nothing of running."""
