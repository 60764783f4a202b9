"""The index of one tree."""

from residents.index.facts import Facts
from residents.index.lead import Lead
from residents.index.users import users_of


class Index(Facts):
    """Making one brings its database up to date with the files on disk."""

    def users(self, path: str, symbol: str = "", *, most: int | None = None) -> list[Lead]:
        """The other files that use a symbol of this file, or the file at all. Certain ones come first.

        With `most`, only so many files are read, and the list may be partial.
        """
        return users_of(self, path, symbol, most)
