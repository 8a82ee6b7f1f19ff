"""The results that the API makes out of the lower layers' working values. `cairn.results` lists all results."""
