"""How figures are written."""

from pytest_shipgate.text import figure, percent


def test_rounding_never_makes_a_figure_look_perfect():
    assert [figure(score) for score in (0.61234, 0.999971, 1 - 3e-10, 1.0)] == ["0.6123", "0.999971", "1-3.0e-10", "1"]
    assert [percent(share) for share in (None, 0, 1e-5, 0.99999, 1)] == ["-", "0.0%", "0.1%", "99.9%", "100.0%"]
