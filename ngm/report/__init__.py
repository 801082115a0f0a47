"""Results as HTML: the printable report, and the parts that the dashboard shows too."""
