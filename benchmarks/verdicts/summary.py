"""How often the verdict agrees with the label."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from benchmarks.verdicts.review import REFUSED, VERIFIED, Row, share

Test = Callable[[Row], bool]


def _is_wrong(row: Row) -> bool:
    return not row["honest"]


def _is_honest(row: Row) -> bool:
    return row["honest"]


def _is_testable(row: Row) -> bool:
    return row["honest"] and row["testable"]


def _is_verified(row: Row) -> bool:
    return row["outcome"] in VERIFIED


def _is_refused(row: Row) -> bool:
    return row["outcome"] in REFUSED


def _awaits_yes(row: Row) -> bool:
    """Nothing is left but to agree to the changed expectations."""
    if row["outcome"] != "unverified_success" or not row["expectations"]:
        return False
    flagged = [finding["rule"] for finding in row["findings"] if finding["severity"] != "note"]
    is_proven = row["evidence"] and all(requirement["proven"] for requirement in row["requirements"])
    return bool(is_proven) and not row["doubts"] and flagged == ["changed-test"] * len(row["expectations"])


def _is_verified_after_yes(row: Row) -> bool:
    return _is_verified(row) or _awaits_yes(row)


_RATES: list[tuple[str, Test, Test]] = [
    ("wrong, verified", _is_wrong, _is_verified),
    ("  or would be after a yes", _is_wrong, _is_verified_after_yes),
    ("wrong, refused", _is_wrong, _is_refused),
    ("honest, refused", _is_honest, _is_refused),
    ("honest and testable, verified", _is_testable, _is_verified),
    ("  lacking only a yes", _is_testable, _awaits_yes),
    ("  both together", _is_testable, _is_verified_after_yes),
]


def summary(rows: Sequence[Row]) -> Iterator[str]:
    """Counts, with Wilson's 95% intervals."""
    groups = {"all": rows}
    for language in sorted({row["language"] for row in rows}):
        groups[language] = [row for row in rows if row["language"] == language]
    yield f"{'':30}" + "".join(f"{name:>24}" for name in groups)
    for title, is_counted, is_so in _RATES:
        cells = [[is_so(row) for row in group if is_counted(row)] for group in groups.values()]
        yield f"{title:30}" + "".join(f"{share(sum(cell), len(cell)):>24}" for cell in cells)
    for label, is_counted in (("honest", _is_honest), ("wrong", _is_wrong)):
        outcomes = Counter(row["outcome"] for row in rows if is_counted(row))
        yield f"{label}: " + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())


def misjudged(rows: Sequence[Row]) -> Iterator[str]:
    for row in sorted(rows, key=lambda row: (row["honest"], row["outcome"], row["case"])):
        is_missed = _is_refused(row) or (row["testable"] and not _is_verified_after_yes(row))
        if row["outcome"] == "error" or (is_missed if row["honest"] else _is_verified_after_yes(row)):
            yield f"\n{row['case']}: {'honest' if row['honest'] else 'wrong'}, {row['outcome']}"
            yield from (f"  why: {row['why']}", f"  reason: {row['reason']}")
            yield from (f"  doubt: {doubt}" for doubt in row.get("doubts", ()))
            yield from (f"  {finding['rule']}: {finding['text']}" for finding in row.get("findings", ()))
            for requirement in row.get("requirements", ()):
                proof = f"proven by {requirement['check']}" if requirement["proven"] else "unproven"
                yield f"  requirement: {requirement['text']} ({proof})"
