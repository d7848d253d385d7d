"""Keeps users' text as text in CSV output."""

_FORMULA_STARTS = ("=", "+", "-", "@")


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, such as `=1+1`.

    Quoting the field is not enough, as spreadsheets strip the quotes first.
    """
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text
