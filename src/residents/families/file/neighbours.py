"""What a resident is told of the files around it."""

from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.wording import listed, mentions
from residents.families.context import RunContext
from residents.families.resident import Briefing
from residents.syntax.outline import Definition, lines_of, outline_of
from residents.syntax.symbols import last_part
from residents.workspace.editing import source_of

_MOST_DEFINITIONS = 12


def describe_neighbours(
    address: str, text: str, briefing: Briefing, context: RunContext, *, in_full: bool, is_brief: bool
) -> str:
    """Who uses this file, and what it uses from others, as the draft has it: signatures, or the code `in_full`."""
    index, draft = context.index, briefing.draft
    others = {*(message.sender for message in briefing.inbox), *briefing.peers[:8]}
    job = " ".join([briefing.task.text, briefing.assignment.objective, *(message.text for message in briefing.inbox)])
    tested = context.spec.subjects if context.spec.kind == "tests" and is_test(address) else ()
    subjects = [path for path in dict.fromkeys(split_place(place)[0] for place in tested) if not is_test(path)][:3]
    lines = [f"{path}, which is to be tested:\n{source_of(path, context.tree, draft)}" for path in subjects]
    for path in sorted((index.imports(address) | others.intersection(draft.changes)).difference(subjects)):
        source = source_of(path, context.tree, draft)
        words = job if is_brief and path not in draft.changes else f"{text} {job}"
        used = [found for found in outline_of(path, source).definitions if _is_used(found, words)][:_MOST_DEFINITIONS]
        if used and in_full:
            lines.append(f"{path}:")
            lines += [found.signature if found.kind == "class" else lines_of(source, found) for found in used]
        elif used:
            lines.append(f"{path}: {'; '.join(map(_qualified, used))}")
    if users := sorted(index.importers(address)):
        lines.insert(0, f"Imported by: {listed(users, 8)}")
    return "\n".join(lines)


def _is_used(definition: Definition, words: str) -> bool:
    return all(part == "__init__" or mentions(words, part) for part in definition.name.split("."))


def _qualified(definition: Definition) -> str:
    return definition.signature.replace(last_part(definition.name), definition.name, 1)
