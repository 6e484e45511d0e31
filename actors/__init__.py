"""The actors that come with flowrt."""
