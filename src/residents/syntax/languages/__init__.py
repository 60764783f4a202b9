"""One module for each language: its outline, its references, and how its imports find files.

Start at `Language` in `language.py`; `go.py` is a short example. `known.py` finds every `Language` in this folder.
Most outlines and references come from the tree-sitter queries in `queries/`, by `outline_query.py` and `references.py`.
"""
