"""Looking things up: search, the reasons behind code, the resume pack and the overviews."""
