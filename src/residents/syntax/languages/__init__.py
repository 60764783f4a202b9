"""One module for each language: its outline, its references, and how its imports find files."""
