"""The dashboard's server: how it starts, who may enter, and what it logs."""
