"""The benchmark's group-by questions, on fewer rows."""

from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def questions(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    import questions

    return questions


def test_each_question_has_polars_answer(questions):
    frame = questions.make_table(300_000)
    for question in questions.QUESTIONS.values():
        questions.check(question, frame)


def test_a_wrong_answer_is_noticed(questions):
    wrong = questions.Question(
        ("id1",),
        "",
        lambda _: [pl.sum("v1")],
        lambda af, x, over: [af.nansum(x["v2"], over=over)],
    )
    with pytest.raises(AssertionError):
        questions.check(wrong, questions.make_table(300_000))
