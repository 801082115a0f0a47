"""Notes, pictures and embeddings: columns whose cells become vectors."""
