"""How sure a static diagnostic is, in each language."""
