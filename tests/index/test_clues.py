from residents.index.clues import clues_in, code_lines_in, is_brief, phrases_in
from residents.index.term_weights import weighted_terms
from residents.index.terms import terms_of


def whole(word):
    return terms_of(word)[-1]


def test_forms_of_one_word_share_a_term():
    forms = ["QuerySet query_set querysets", "validator validated validation", "format formatting", "sqlite sqlite3"]
    assert [len(set(map(whole, form.split()))) for form in forms] == [1, 1, 1, 1]
    assert whole("form") != whole("format")


def test_a_title_counts_most_and_repeats_count_less_in_what_is_pasted():
    weights = weighted_terms("Apples\napples, pears, pears\n```\nplums plums\n```\n    figs figs\n<!-- dates -->")
    assert weights[whole("apples")] > weights[whole("pears")] > weights[whole("plums")] == weights[whole("figs")]
    assert whole("dates") not in weights


def test_phrases_leave_out_the_values_in_a_message():
    assert phrases_in("ValueError: Cannot weigh a basket of 3 'pears' at this till") == (
        "Cannot weigh a basket",
        "weigh a basket of",
        "at this till",
    )
    assert phrases_in("It doesn't work and it won't ever work") == ()


def test_a_task_and_a_bare_traceback_are_brief_and_a_report_is_not():
    traceback = '  File "shop/cart.py", line 4, in total\n    return with_tax(sum(items))\n' * 30 + "TypeError: no"
    assert [is_brief(text) for text in ("word " * 60, traceback, "Title\n" + "word " * 60)] == [True, True, False]


def test_lines_of_code_are_taken_from_diffs_but_not_from_prompts():
    text = "-    return with_tax(sum(items))\r\n>>> total(items, rate=0.25)\nx = 1\nThis is only a sentence."
    assert code_lines_in(text) == ("return with_tax(sum(items))",)


def test_a_link_to_a_hosted_file_gives_its_path():
    assert "shop/tax.py" in clues_in("See https://example.invalid/acme/shop/blob/main/shop/tax.py#L3.").paths
