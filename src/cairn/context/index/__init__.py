"""The log's SQLite index. It is a cache, and the only place with SQL about events: callers ask `lookups` by name."""

FILE_NAME = "index.sqlite"
VERSION = 8
