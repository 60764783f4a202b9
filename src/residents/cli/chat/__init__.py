"""`residents chat`: a conversation in the terminal.

This package only reads the keyboard and prints; the conversation itself is in `app/session`. Start at `converse` in
`loop.py`.
"""
