"""Where a deployment's tables are kept: in an SQLite file, or on a PostgreSQL server."""
