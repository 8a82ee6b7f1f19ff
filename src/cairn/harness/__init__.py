"""The long-running loop, in which a feature is done only when its check passes."""
