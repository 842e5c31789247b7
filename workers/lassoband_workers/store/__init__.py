"""The record of data sets, jobs and units of work, in SQLite or PostgreSQL."""
