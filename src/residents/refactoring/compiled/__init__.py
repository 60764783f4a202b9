"""Renames, deletions and file moves in Go, Rust, Java, C and C++, without a compiler.

Each language has a lookup that works out what a name means, such as `go_lookup.py`, and a refactorer that adds its own
rules, such as `go.py`. Start at `CompiledRefactorer.uses` in `refactorer.py`, and then read `NameLookup` in
`lookup.py`.
"""
