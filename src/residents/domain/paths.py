"""What a file is for, as far as its path tells."""

import re
from pathlib import PurePosixPath

_TEST_FOLDERS = {"test", "tests", "__tests__", "spec", "testdata", "__snapshots__"}
_TEST_NAME = re.compile(
    r"(test_.*|.*_test|tests?|conftest)\.py|.*_test\.go|tests?\.rs|.*_(spec|test)\.rb|test_.*\.rb"
    r"|((test|check)[-_].*|.*[-_](unit)?tests?|.*[a-z]Tests?|tests?)\.(c|cc|cpp|cxx)"
    r"|(.*[-_.](test|spec)|test(-.*)?)\.[cm]?[jt]sx?|(.*Tests?|Test[A-Z].*)\.(java|cs|php)"
)
_DOCUMENT_SUFFIXES = {".md", ".rst", ".txt", ".adoc"}
_HISTORY = re.compile(
    r"(?:^|/)(?:change(?:s|[-_]?logs?)|history|news|releases?|release[-_]?notes|whats[-_]?new|upgrading|migrating)"
    r"(?:(?:[-_./].*)?\.(?:md|rst|txt|adoc)|(?<=log)|(?<=logs)/.*\.ya?ml|(?<=notes)/.*\.ya?ml)$|(?:^|/)(?-i:NEWS|CHANGES)$",
    re.IGNORECASE,
)


def is_test(path: str) -> bool:
    """A test, or the helpers and data beside tests."""
    *folders, name = path.split("/")
    # Inside a package, `testing` is a part of its API.
    return bool(_TEST_NAME.fullmatch(name)) or folders[:1] == ["testing"] or not _TEST_FOLDERS.isdisjoint(folders)


def is_document(path: str) -> bool:
    name = PurePosixPath(path)
    return name.suffix in _DOCUMENT_SUFFIXES and not name.name.startswith(("requirements", "constraints", "CMakeLists"))


def is_history(path: str) -> bool:
    """Release notes, which rightly go on using old names."""
    return _HISTORY.search(path) is not None
