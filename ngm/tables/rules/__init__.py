"""Rules that every row obeys: what they are, finding them in a table, and making rows obey them."""
