"""Reading: select, check against git, fit and render."""
