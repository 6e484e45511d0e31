"""Running a network: channels, firing, lanes and endings. Private."""
