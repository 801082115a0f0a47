"""How far an answer may be from the truth, and which findings the rows do not support.

An answer's *errors* are a few dozen small changes to it, `[draw, ...]`, whose covariance is that of
the answer. One draw is the same possible mistake in every question, so a difference between two
answers gets its own interval. The draws are seeded, and never vary between runs.
"""
