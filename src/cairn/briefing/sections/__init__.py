"""One module for each section. An empty section beats a wrong one, and whatever is inferred says so."""
