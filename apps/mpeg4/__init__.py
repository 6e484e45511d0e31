"""Decodes MPEG-4 Part 2 video."""
