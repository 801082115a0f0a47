"""How like the real rows synthetic ones are, how useful, and how close to single patients."""
