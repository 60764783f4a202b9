from textwrap import dedent

import pytest

from residents.domain.operation import parse_operation
from residents.domain.turn import Proposal
from residents.index.index import Index
from residents.refactoring.engine import refactor, resolve
from residents.refactoring.postconditions import leftovers
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of, with_proposal
from residents.workspace.tree import Tree
from tests.support.projects import write


class Project:
    def __init__(self, folder, files):
        self.tree = Tree(write(folder / "project", files))
        self.index = Index(self.tree, folder / "index.db", lambda event: None)
        self.draft, self.doubts = Draft(), {}

    def resolve(self, line):
        return str(resolve(parse_operation(line), self.tree, self.index))

    def do(self, *lines, kept=(), is_whole=True):
        """Each operation's postcondition must fail before it and, if it `is_whole`, hold after it."""
        for line in lines:
            result = refactor([parse_operation(line)], self.tree, self.index, self.draft, kept)
            assert leftovers(result.operations[0], self.tree, self.index, self.draft, kept)
            self.draft, self.doubts = result.draft, self.doubts | result.doubts
            left = leftovers(result.operations[0], self.tree, self.index, self.draft, kept)
            assert not left if is_whole else left
        return self

    def edit(self, *lines):
        """Where nothing is in doubt, the postconditions must hold afterwards."""
        result = refactor(map(parse_operation, lines), self.tree, self.index, self.draft)
        self.draft, self.doubts = result.draft, self.doubts | result.doubts
        for operation in () if self.doubts else result.operations:
            assert not leftovers(operation, self.tree, self.index, self.draft, among=result.operations), operation
        return self

    def by_hand(self, files):
        for path, text in files.items():
            content = None if text is None else dedent(text).lstrip("\n").encode()
            self.draft = with_proposal(self.tree, self.draft, path, Proposal(content))
        return self

    def left(self, line, kept=()):
        return leftovers(parse_operation(line), self.tree, self.index, self.draft, kept)

    def __getitem__(self, path):
        return source_of(path, self.tree, self.draft)

    def expect(self, files):
        """These are all the changes. None is a file that is gone."""
        found = {path: self[path] if change.after else None for path, change in self.draft.changes.items()}
        assert found == {path: text and dedent(text).lstrip("\n") for path, text in files.items()}


@pytest.fixture
def project(tmp_path):
    opened = []

    def make(files):
        opened.append(Project(tmp_path / str(len(opened)), files))
        return opened[-1]

    yield make
    for made in opened:
        made.index.close()
