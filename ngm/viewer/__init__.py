"""The interactive picture of a graph, for the dashboard and for pages that stand alone."""
