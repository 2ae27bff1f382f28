"""No planted bug is called accurate, and nothing sound is called wrong."""

import pytest

from validation.oracle import first_batch, second_batch


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.name for case in cases])


def report_on(case):
    if case.backward:
        pytest.importorskip("torch")
    return case.check()


@each(first_batch.BUGS)
def test_a_bug_is_wrong_and_explained(case):
    report = report_on(case)
    assert report.verdict == "wrong"
    assert case.cause in str(report)


@each(second_batch.BUGS)
def test_a_new_bug_is_never_accurate(case):
    assert report_on(case).verdict != "accurate"


@each(first_batch.SOUND + second_batch.SOUND)
def test_sound_code_is_never_wrong(case):
    report_on(case).assert_not_wrong()


def test_each_case_has_a_name_of_its_own_to_be_scored_by():
    cases = first_batch.BUGS + first_batch.SOUND + second_batch.BUGS + second_batch.SOUND
    assert len({case.name for case in cases}) == len(cases)
