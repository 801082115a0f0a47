"""Graph file formats. Each reader fills a `Drawing`."""
