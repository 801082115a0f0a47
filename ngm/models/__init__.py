"""Models: the one question they all answer, what is built on it, training, and storage."""
