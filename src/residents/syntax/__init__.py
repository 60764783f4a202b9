"""What one text holds, in any language, without looking at other files.

Start at `outline.py`, which gives a file's definitions, imports and references as the types of `symbols.py`.
`errors.py` says whether an edit broke the syntax, and `interface.py` what it changed that other files may rely on.
`lexer.py` finds strings and comments, also in text that does not parse.
"""
