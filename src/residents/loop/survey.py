"""The first prompt: enough of the project that most tasks can be read, planned and even edited with no look-up."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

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
from residents.syntax.symbols import last_part
from residents.workspace.draft import Draft

_SMALL_TREE = 60
_MOST_NAMES, _MOST_NAMED_FILES, _MOST_USES = 6, 4, 30
_OWN_NAME = re.compile(r"""^\s*"?name"?\s*[=:]\s*["']?([\w.-]+)""", re.MULTILINE)
_COMMON_NAME = 200  # files
_LONGEST_CALL = 9  # lines


def survey(
    shortlist: Shortlist, leads: list[Lead], draft: Draft, most_files: int, room: int, misspelt: Sequence[str]
) -> str:
    context = shortlist.context
    task, baseline, tree, files = context.task, context.baseline, context.tree, context.tree.files()
    if not any(language_of(lead.path) for lead in leads):  # as for a task in another language than the code's
        sources = (path for path in files if language_of(path) and not is_test(path))
        used = sorted(sources, key=lambda path: -len(context.index.importers(path)))[:most_files]
        leads = [*leads[:2], *(Lead(path, "a much used source file") for path in used)]
    # A short task means what it names. A report names much that is only its setting, so there the ranking decides.
    packages = _named_dependencies(context) if is_brief(task.text) else {}
    named = _named_files(context, leads, misspelt) if is_brief(task.text) else []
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
        else clip(_uses(context, named, [*misspelt, *packages], draft), room // 6),
        library=context.catalog.offer(task.wording),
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


def _named_files(context: RunContext, leads: list[Lead], misspelt: Sequence[str]) -> list[Lead]:
    """Those that the task names by their path, or by a definition where the ranking agrees that it is meant."""
    found = {lead.path: lead for lead in leads if lead.named}
    for path, name in map(split_place, misspelt):
        found.setdefault(path, Lead(path, f"the task may mean its {name}", (name,), named=True))
    paths = [place for place in context.spec.subjects if place in context.index.paths]
    namesakes = Counter(path.rpartition("/")[2] for path in paths)
    for path in paths:
        is_meant = not any(other.rpartition("/")[2] == path.rpartition("/")[2] for other in found)
        if path not in found and (is_meant or namesakes[path.rpartition("/")[2]] == 1):
            found[path] = next((replace(lead, named=True) for lead in leads if lead.path == path), None) or Lead(
                path, "named by the task", named=True
            )
    return sorted(found.values(), key=lambda lead: lead.path not in paths)[:_MOST_NAMED_FILES]


def _uses(context: RunContext, named: list[Lead], also: Sequence[str], draft: Draft) -> str:
    """Some lines of each file for each name of the task, and how many more there are."""
    places = [place for place in context.spec.subjects if any(place.startswith(f"{lead.path}::") for lead in named)]
    names = [
        *(last_part(place.rpartition("::")[2]) for place in (*also, *places)),
        *code_names_in(context.task.wording),
    ]
    holders = {name: context.index.mentions(name) for name in list(dict.fromkeys(names))[: 2 * _MOST_NAMES]}
    rare = [name for name, paths in holders.items() if 0 < len(paths) <= _COMMON_NAME][:_MOST_NAMES]
    if not rare:
        return ""
    paths = {path for name in rare for path in holders[name] if not is_history(path)}
    hits = list(hits_of(rf"(?<!\w)(?:{'|'.join(map(re.escape, rare))})(?!\w)", paths, draft, context))
    by_file: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits:
        by_file[hit.path].append(hit)
    chosen = set(sorted(hits, key=lambda hit: (is_test(hit.path), by_file[hit.path].index(hit)))[:_MOST_USES])
    left = [hit for hit in hits if hit not in chosen]
    more = f"({counted(len(left), 'more line')}, in {files_of(left)})" if left else "(That is all of them.)"
    return f"{', '.join(rare)}:\n{show_hits((hit for hit in hits if hit in chosen), draft, context, _LONGEST_CALL)}\n{more}"
