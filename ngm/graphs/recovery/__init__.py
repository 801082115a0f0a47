"""Finding a graph in a table."""
