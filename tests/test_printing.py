from cvwrapr_py.base.printing import format_column


def test_a_decimal_tie_is_rounded_as_in_r():
    # zapsmall(c(1.5, 0.009635), 5) in R 4.5
    assert format_column([1.5, 0.009635], 5) == ["1.50000", "0.00964"]
