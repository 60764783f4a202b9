"""A project for conversations, and a user whose answers are given beforehand."""

import asyncio

from residents.app.session.commands import handle
from residents.app.session.front import Decision
from residents.app.session.session import Session
from tests.support.scenario import UNITTEST, block, require, unit_tests

PRICES = {
    "price.py": "def tax(net):\n    return net // 10\n\n\ndef label(name):\n    return name.title()\n\n\n"
    "def fee(net):\n    return 0\n",
    "test_price.py": unit_tests(
        "from price import fee, label, tax",
        tax="assert tax(100) == 20",
        fee="assert fee(100) == 2",
        label="assert label('tea') == 'Tea'",
    ),
}
READING = require("price.py::tax", "tax is a fifth") + require("price.py::fee", "fee is a fiftieth")
TAX, FEE = block("    return net // 10", "    return net // 5"), block("    return 0", "    return net // 50")


class User:
    """A front. It accepts everything once its `decisions` and `corrections` are used up."""

    def __init__(self, decisions=(), corrections=(), confirms=False):
        self.decisions, self.corrections, self.confirms = list(decisions), list(corrections), confirms
        self.said, self.events, self.results, self.streamed, self.offers, self.questions = [], [], [], [], [], []
        self.show, self.stream = self.events.append, self.streamed.append
        self.show_result = self.results.append

    def say(self, text, tone="plain"):
        self.said.append(text)

    show_applied = say

    def show_table(self, rows):
        self.said += rows

    def show_edit(self, acted, changes):
        pass

    def show_diff(self, diff, is_asked_for=False):
        self.said.append(diff)

    def confirm(self, question):
        self.questions.append(question)
        return self.confirms

    def correct_reading(self):
        return self.corrections.pop(0) if self.corrections else ""

    def review(self, offer):
        self.offers.append(offer)
        decision = self.decisions.pop(0) if self.decisions else Decision(range(len(offer.parts)))
        return decision() if callable(decision) else decision

    def unsaved(self, paths):
        return []


def talk(root, server, user, *lines, **flags):
    """A line that is a function is called instead, as something that the user does in between."""

    async def converse():
        session = Session(root, [], {"model": "scripted", "base_url": server.url, "check": UNITTEST, **flags}, user)
        for line in lines:
            line() if callable(line) else await handle(session, line)
        await session.aclose()
        return session

    session = asyncio.run(converse())
    assert flags.get("timeout") or not any("crashed" in text for text in user.said), crash_of(session)
    return session


def crash_of(session):
    return (session.project().folder / "crash.txt").read_text()
