"""The trace: its format, writer and reader, and the bridge from structlog. Private."""
