"""The trigger code of a symbol, unless a protocol gives another."""


def default_code(symbol: int) -> int:
    """A port rests at 0, so the symbol 0 needs another code. 10, 11 and 12 are easy to read as symbols."""
    return 10 + symbol
