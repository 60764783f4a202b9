"""A resident's repair, over the suspects that it was given."""

from residents.families.file.strict.asking.asker import Asker
from residents.families.file.strict.asking.background import failing_test
from residents.families.file.strict.asking.stretches import about_site
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.reading.sites import Site, missing_names, nearest_lines
from residents.families.file.strict.repair.search import Repair

MOST_SUSPECTS = 4


async def repaired(asker: Asker, instruction: str) -> str:
    """The file's text. Functions are searched together; anything else is asked for whole."""
    path, briefing, text, trials = asker.path, asker.briefing, asker.editor.text, asker.context.candidates
    if not trials or briefing.draft.digest in trials.mended:
        return text
    names = [*missing_names(path, text, briefing), *briefing.assignment.focus][:MOST_SUSPECTS]
    sites = [Site(name) for name in names if text.strip()]
    sites = sites or [nearest_lines(path, text, briefing.assignment.objective, briefing.assignment.failures)]
    searched = [site for site in sites if Function.find(path, text, site.name)]
    groups = [[site] for site in sites if site not in searched]
    for group in filter(None, [searched, *groups] if sites[0] in searched else [*groups, searched]):
        if not (problems := await asker.problems(text)):
            break
        repair = Repair(asker, trials, text, problems, instruction)
        if functions := [one for site in group if (one := Function.find(path, text, site.name))]:
            text = await repair.of_functions(functions)
        else:
            failure = "\n".join(failing_test(asker, group[0].name, problems)).strip()
            question = about_site(path, text, group[0], instruction, failure)
            text = await repair.by_questions([question, question.warmer])
    return text
