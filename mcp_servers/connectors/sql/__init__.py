"""Named, read-only queries on PostgreSQL, MySQL and SQL Server."""
