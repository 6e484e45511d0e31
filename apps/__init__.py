"""The apps that come with flowrt, one folder each."""
