"""`ccfast-hook` in Python. It runs at every event, so it imports as little as it can."""
