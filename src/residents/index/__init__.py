"""A searchable index of a repository's words, definitions and imports, cached in SQLite.

Start at `Index` in `index.py`, whose plain look-ups are in `facts.py`. `store.py` keeps the database up to date, and
`graph.py` follows names through imports. Three questions are answered on top of those: which files a text is about
(`locate.py`), where the fault behind failing tests lies (`suspects.py`), and who uses a definition (`users.py`).
"""
