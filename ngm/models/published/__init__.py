"""*Neural Graphical Models* (Shrivastava and Chajewska) as published."""
