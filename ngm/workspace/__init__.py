"""Projects on disk, and the background jobs that train their models."""
