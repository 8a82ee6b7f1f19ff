"""The only place that imports pygit2 or runs git."""
