"""The bounds-checked mode, in which a stray index raises IndexError."""

import os

# Read once, since compiled code cannot follow a change.
CHECK_BOUNDS = os.environ.get("FLOWRT_CHECK_BOUNDS") == "1"
