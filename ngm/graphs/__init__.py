"""Graphs: their structure, their files, and recovering them from a table."""
