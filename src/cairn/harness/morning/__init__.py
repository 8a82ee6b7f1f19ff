"""How a run went, and what needs a person. It only reads. `status` is the way in."""
