"""The briefing: `sections` choose the lines, `fit` ranks them and keeps to the budget, `render` writes them."""
