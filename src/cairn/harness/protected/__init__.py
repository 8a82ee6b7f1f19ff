"""Which files judge a session, and whether its changes weaken them. `protection` is the way in."""
