"""The stage for `cairn demo` and the tutorial: two people, a small project, and a scripted agent."""
