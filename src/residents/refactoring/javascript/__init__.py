"""Operations on JavaScript and TypeScript. Start at `refactorer.py`."""
