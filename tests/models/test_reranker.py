import pytest

from residents.models.embedded.reranker import relevance


@pytest.mark.full
def test_the_real_reranker_tells_an_answer_from_shared_words():
    passages = [
        "Call refresh() to load an object's values from the database again.",
        "How do I reload the page? Press F5, or the café's Wi-Fi login appears.",
        "雪 " * 500,
    ]
    answer, namesake, noise = relevance("How do I reload an object from the database?", passages, lambda _: None)
    assert answer > 0 > max(namesake, noise)
