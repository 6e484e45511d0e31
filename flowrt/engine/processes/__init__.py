"""Lanes that are worker processes.

A worker is forked once the run is set up, so it has the whole network and the same clock. It keeps
one lane, and runs it as any lane is run. Where a channel crosses to another process, each side has
the channel, and a stand-in for the actor at its far end. The parent alone decides on endings and
writes the trace.
"""
