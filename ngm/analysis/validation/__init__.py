"""How well one outcome is predicted in unseen rows, by a model and by the usual alternatives."""
