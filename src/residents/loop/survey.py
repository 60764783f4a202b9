"""The first prompt: enough of the project that most tasks can be read, planned and even edited with no look-up."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse, groupby
from pathlib import PurePosixPath

from residents.checks.declarations import names_declared_in
from residents.checks.subprojects import subprojects
from residents.domain.operation import split_place
from residents.domain.paths import is_history, is_test
from residents.domain.wording import clip, code_names_in, counted, listed
from residents.families.context import RunContext
from residents.families.prompting import describe_failures, render
from residents.families.search import Hit, files_of, hits_of, show_hits
from residents.index.clues import is_brief
from residents.index.lead import Lead
from residents.loop.shortlist import Shortlist
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.draft import Draft

_SMALL_TREE = 60
_MOST_NAMES, _MOST_NAMED_FILES, _MOST_USES = 6, 4, 30
_OWN_NAME = re.compile(r"""^\s*"?name"?\s*[=:]\s*["']?([\w.-]+)""", re.MULTILINE)
_COMMON_NAME = 200  # files
_LONGEST_CALL = 9  # lines


def survey(
    shortlist: Shortlist, leads: list[Lead], draft: Draft, most_files: int, room: int, guessed: Sequence[str]
) -> str:
    context = shortlist.context
    task, baseline, tree, files = context.task, context.baseline, context.tree, context.tree.files()
    if not any(language_of(lead.path) for lead in leads):  # as for a task in another language than the code's
        sources = (path for path in files if language_of(path) and not is_test(path))
        used = sorted(sources, key=lambda path: -len(context.index.importers(path)))[:most_files]
        leads = [*leads[:2], *(Lead(path, "a much used source file") for path in used)]
    # A short task means what it names. A report names much that is only its setting, so there the ranking decides.
    packages = _named_dependencies(context) if is_brief(task.text) else {}
    named = _named_files(context, leads, guessed) if is_brief(task.text) else []
    named = shortlist.usable([*_declarers_and_users(packages, context), *named], draft)
    rest = [Lead(path, "the project is small") for path in files if len(files) <= most_files]
    shown = shortlist.usable([*named, *leads, *rest], draft)[: most_files if rest or not named else len(named) + 5]
    with_code = most_files if rest else len(named) if named and not baseline.targets else max(len(named), 3)
    others = sorted(set(files) - {lead.path for lead in shown})
    rules = context.rules("", room // 3)
    room -= len(rules)
    return render(
        "residents.loop",
        "activation",
        job=task.job,
        task=clip(task.wording, room // 3),
        earlier=clip("".join(diff for _, diff in task.earlier_diffs), room // 8),
        rules=rules,
        failures=describe_failures(baseline.targets, tree, draft, min(room // 5, 6_000), baseline.traced),
        checks=context.checks if baseline.test_files or baseline.empty_checks else (),
        other_failures=_other_failures(context, draft, room // 16),
        candidates=shortlist.describe(shown, draft, room * 2 // 5, with_code),
        uses=""
        if rest or not is_brief(task.text)
        else clip(_uses(context, named, [*guessed, *packages], draft), room // 6),
        library=context.catalog.offer(task.wording, with_recipes=task.job == "run"),
        remembered=context.recall.about([lead.path for lead in shown], is_planning=True),
        others=clip(listed(others, _SMALL_TREE), room // 16) if len(others) <= _SMALL_TREE else "",
    )


def _other_failures(context: RunContext, draft: Draft, room: int) -> str:
    """One in full, since they may be the task's, and the next by name."""
    failures = context.baseline.other_failures
    more = [listed((failure.id for failure in failures[1:]), 4)] if failures[1:] else []
    return "\nAlso: ".join([describe_failures(failures[:1], context.tree, draft, room), *more])


def _named_dependencies(context: RunContext) -> dict[str, list[str]]:
    """Each with the manifests that declare it."""
    found: dict[str, list[str]] = defaultdict(list)
    words = set(re.findall(r"[@\w][\w./-]*\w", context.task.text.lower()))
    for project in subprojects(context.tree):
        for name in (
            "pyproject.toml",
            "requirements.txt",
            "setup.py",
            "setup.cfg",
            "package.json",
            "go.mod",
            "Cargo.toml",
        ):
            text = project.text(name)
            for package in names_declared_in(name, text) & words - set(_OWN_NAME.findall(text)):
                found[package].append(posixpath.join(project.folder, name))
    return found


def _declarers_and_users(packages: Mapping[str, list[str]], context: RunContext) -> Iterator[Lead]:
    for package, manifests in sorted(packages.items())[:2]:
        yield from (Lead(path, f"declares {package}", named=True) for path in manifests[:2])
        module, index = package.replace("-", "_"), context.index
        sources = (path for path in {*index.mentions(package), *index.mentions(module)} if not is_test(path))
        roots = {
            path: {re.split(r"(?<!^)[./]", found.module)[0] for found in index.outline(path).imports}
            for path in sources
        }
        users = sorted(path for path in roots if roots[path] & {package, module})
        yield from (Lead(path, f"imports {package}", named=True) for path in users if len(users) <= _MOST_NAMED_FILES)


def _named_files(context: RunContext, leads: list[Lead], guessed: Sequence[str]) -> list[Lead]:
    """Those that the task names by their path, or by a definition where the ranking agrees that it is meant."""
    ranked, subjects = {lead.path: lead for lead in reversed(leads)}, context.spec.subjects
    paths = [place for place in subjects if place in context.index.paths]
    found = {lead.path: lead for lead in leads if lead.named}
    for path, name in map(split_place, [*guessed, *paths]):
        lead = Lead(path, f"the task may mean its {name}", (name,)) if name else ranked.get(path, Lead(path, "named"))
        found.setdefault(path, replace(lead, named=True))
    # Of several files with the name that the task gives, one that defines another of its names is the one.
    written = set(code_names_in(context.task.wording))
    homes = {path for path, name in map(split_place, subjects) if last_part(name) in written}
    taken = {posixpath.basename(path) for path in homes.intersection(found)}
    meant = (lead for lead in found.values() if lead.path in homes or posixpath.basename(lead.path) not in taken)
    return sorted(meant, key=lambda lead: lead.path not in (*homes, *guessed, *paths))[:_MOST_NAMED_FILES]


def _uses(context: RunContext, named: list[Lead], also: Sequence[str], draft: Draft) -> str:
    """Some lines of each file for each name of the task, the rarest name first, and how many more there are."""
    index, homes = context.index, {lead.path for lead in named}
    places = [place for place in (*also, *context.spec.subjects) if "::" in place and split_place(place)[0] in homes]
    holders = {name: index.mentions(name) for name in code_names_in(context.task.own_wording)[: 2 * _MOST_NAMES]}
    holders |= {name: index.mentions(name) for name in also if name not in places and name not in index.paths}
    unsure: dict[str, None] = {}
    for path, name in map(split_place, places[:_MOST_NAMES]):
        if owner_of(name):  # a method's name alone says too little
            users = index.users(path, name)
            holders[last_part(name)] = [path, *(user.path for user in users if user.certain)]
            others = [*(user.path for user in users), *filter(language_of, index.mentions(last_part(name)))]
            unsure |= dict.fromkeys(other for other in others if other not in holders[last_part(name)])
        holders.setdefault(last_part(name), index.mentions(last_part(name)))
    for lead in (lead for lead in named[:1] if not places and language_of(lead.path)):
        holders[PurePosixPath(lead.path).stem] = sorted(index.importers(lead.path))
    names = sorted((name for name in holders if 0 < len(holders[name]) <= _COMMON_NAME), key=lambda n: len(holders[n]))
    order: dict[Hit, tuple[int, int]] = {}
    for rank, name in enumerate(names[:_MOST_NAMES]):
        hits = hits_of(rf"(?<!\w){re.escape(name)}(?!\w)", filterfalse(is_history, holders[name]), draft, context)
        for _, own in groupby(hits, lambda hit: hit.path):
            order = {hit: (number // 4 + rank, number) for number, hit in enumerate(own)} | order
    chosen = sorted(sorted(order, key=lambda hit: (order[hit], is_test(hit.path), hit))[:_MOST_USES])
    left = sorted(order.keys() - set(chosen))
    more = f"({counted(len(left), 'more line')}, in {files_of(left)})" if left else ""
    more += f"(That method, or a namesake, may be used in {listed(unsure, 12)}.)" if unsure else ""
    more = more or "(That is all of them.)"
    return (
        f"{', '.join(names[:_MOST_NAMES])}:\n{show_hits(chosen, draft, context, _LONGEST_CALL)}\n{more}"
        if chosen
        else ""
    )
