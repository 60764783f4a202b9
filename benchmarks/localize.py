"""How often `locate` finds the files that an issue's fix changed, and what each of its signals is worth.

python -m benchmarks.localize ISSUES.jsonl [--checkouts FOLDER] [--indexes FOLDER]

A row has id, issue, files, package, version, archive and sha256; or SWE-bench's instance_id, repo, base_commit,
problem_statement and patch. Acc@k is the share of issues with every changed file among the first k.
"""

import time
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.issues import Issue, trees_with_issues
from residents.domain.paths import is_test
from residents.index.index import Index
from residents.index.locate import locate
from residents.index.signal_scores import SignalScores, signal_scores
from residents.index.signals import WEIGHTS
from residents.workspace.tree import Tree

CUTS = (1, 3, 5, 10)
TOP = 30
RIDGE = 1.0
NEWTON_STEPS = 12
LONGEST_STEP = 3


@dataclass(frozen=True)
class Trial:
    issue: Issue
    located: list[str]
    seconds: float
    by_bm25: list[str]
    survey: SignalScores


def trials_of(data: Path, checkouts: Path | None, indexes: Path) -> Iterator[Trial]:
    for root, issues in trees_with_issues(data, checkouts):
        with closing(Index(Tree(root), indexes / f"{root.name}.db", lambda _: None)) as index:
            for issue in issues:
                began = time.perf_counter()
                located = [lead.path for lead in locate(index, issue.text, TOP)]
                seconds = time.perf_counter() - began
                by_bm25 = [match.path for match in index.search("file", issue.text)]
                yield Trial(issue, located, seconds, by_bm25, signal_scores(index, issue.text, TOP))


def is_candidate(path: str) -> bool:
    return path.endswith(".py") and not is_test(path)


def fitted(trials: Sequence[Trial], signals: Sequence[str]) -> dict[str, float]:
    """The weights under which a softmax over each shortlist best expects the changed files."""
    cases: list[tuple[np.ndarray, np.ndarray]] = []
    for trial in trials:
        paths = list(filter(is_candidate, trial.survey.strengths))
        changed = np.array([path in trial.issue.files for path in paths])
        if changed.any():
            strengths = [[trial.survey.strengths[path].get(signal, 0) for signal in signals] for path in paths]
            cases.append((np.array(strengths), changed / changed.sum()))
    weights = np.zeros(len(signals))
    for _ in range(NEWTON_STEPS):
        slope, curvature = RIDGE * weights, RIDGE * np.eye(len(signals))
        for strengths, changed in cases:
            expected = np.exp(strengths @ weights)
            expected /= expected.sum()
            centred = strengths - expected @ strengths
            slope -= changed @ centred
            curvature += centred.T * expected @ centred
        step = np.linalg.solve(curvature, slope)
        weights -= step / max(1, float(np.linalg.norm(step)) / LONGEST_STEP)
    return dict(zip(signals, weights.tolist(), strict=True))


def held_out(trials: list[Trial], fold_of: Callable[[str], object], signals: Sequence[str]) -> list[list[str]]:
    """Each issue is ranked with weights that were fitted on the projects of the other folds."""
    folds = [fold_of(trial.issue.project) for trial in trials]
    weights = {
        fold: fitted([trial for trial, other in zip(trials, folds, strict=True) if other != fold], signals)
        for fold in set(folds)
    }
    return [list(trial.survey.scores(weights[fold])) for trial, fold in zip(trials, folds, strict=True)]


def figures(trials: list[Trial], rankings: list[list[str]], *, filtered: bool = True) -> str:
    """Acc@k, and the mean reciprocal rank of the last changed file within the greatest k."""
    ranks: list[float] = []
    for trial, ranking in zip(trials, rankings, strict=True):
        paths = [path for path in ranking if is_candidate(path) or not filtered][: max(CUTS)]
        ranks.append(max(paths.index(path) + 1 if path in paths else np.inf for path in trial.issue.files))
    accuracies = "".join(f"{100 * fmean(rank <= cut for rank in ranks):8.1f}" for cut in CUTS)
    return f"{accuracies}{fmean(1 / rank for rank in ranks):8.3f}"


def table(title: str, rows: dict[str, str]) -> None:
    print(f"\n{title:<52}{''.join(f'Acc@{cut}'.rjust(8) for cut in CUTS)}{'MRR':>8}")
    for label, row in rows.items():
        print(f"  {label:<50}{row}")


def report(trials: list[Trial]) -> None:
    projects = Counter(trial.issue.project for trial in trials)
    signals = list(WEIGHTS)
    methods = {"BM25 alone": [trial.by_bm25 for trial in trials]}
    if len(projects) > 1:
        ((largest, _),) = projects.most_common(1)
        methods["held out: each project in turn"] = held_out(trials, str, signals)
        methods[f"held out: {largest} against the rest"] = held_out(trials, largest.__eq__, signals)
    methods["shipped weights (in-sample if fitted on these)"] = [trial.located for trial in trials]

    def compare(title: str, is_wanted: Callable[[Issue], bool], *, filtered: bool = True) -> None:
        places = [place for place, trial in enumerate(trials) if is_wanted(trial.issue)]
        some = [trials[place] for place in places]
        if some:
            rows = {name: figures(some, [each[p] for p in places], filtered=filtered) for name, each in methods.items()}
            table(f"{title} ({len(some)})", rows)

    compare("Among .py files that are not tests", lambda _: True)
    compare("Among all files", lambda _: True, filtered=False)
    compare("Fixes of one file, among .py non-tests", lambda issue: len(issue.files) == 1)
    compare("Fixes of several files, among .py non-tests", lambda issue: len(issue.files) > 1)
    if len(projects) > 1:
        without = {name: held_out(trials, str, [other for other in signals if other != name]) for name in signals}
        table("Held out, and refitted without", {name: figures(trials, each) for name, each in without.items()})
    print("\nFitted on all:", ", ".join(f"{name} {weight:.1f}" for name, weight in fitted(trials, signals).items()))
    print(f"A query of an open index took {1000 * median(trial.seconds for trial in trials):.0f} ms (median).")


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("issues", type=Path)
    parser.add_argument("--checkouts", type=Path, help="a folder of git repositories, each named OWNER__NAME or NAME")
    parser.add_argument("--indexes", type=Path, help="a folder that keeps the indexes for the next run")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        trials = list(trials_of(given.issues, given.checkouts, given.indexes or Path(scratch)))
    if not trials:
        parser.error(f"{given.issues} holds no issue whose fix changes an existing file")
    report(trials)
    if not given.checkouts:
        print("Releases stand in for base commits, so these figures are not comparable with SWE-bench scores.")


if __name__ == "__main__":
    main()
