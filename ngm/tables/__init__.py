"""Tables: reading files, describing columns, and coding values for the models."""
