import pytest

from residgrade.common.reasons import Held
from residgrade.grading.asserts import score_outputs


def result(text):
    return {"output_type": "execute_result", "data": {"text/plain": text}}


@pytest.mark.parametrize(
    ("text", "score"),
    [
        *((text, 0) for text in ["0.0", "np.float64(0.0)", "False", "np.False_", "-1", "nan"]),
        *((text, 0) for text in ["np.int64(-1)", "array(0.)", "tensor(False)", "[1] FALSE"]),
        *((text, 2.5) for text in ["2.5", "np.float32(2.5)", "[1] 2.5", "array([2.5])"]),
        *(
            (text, 5)
            for text in ["True", "np.True_", "'Well done'", "<Axes: >", "5.000000000000001"]
        ),
    ],
)
def test_the_last_expression(text, score):
    assert score_outputs("t", [result(text)], 5) == score


def test_a_failure_counts_wherever_it_stands():
    error = {"output_type": "error", "ename": "AssertionError"}
    assert score_outputs("t", [result("5"), error], 5) == 0
    assert score_outputs("t", [{"output_type": "stream", "name": "stderr", "text": "!"}], 5) == 0
    assert score_outputs("t", [{"output_type": "stream", "name": "stdout", "text": "!"}], 5) == 5


def test_more_than_full_marks_is_for_a_person():
    with pytest.raises(Held, match="more than its 5 points"):
        score_outputs("t", [result("9")], 5)
