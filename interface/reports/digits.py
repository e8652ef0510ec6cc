"""Numbers for people to read, which keep their digits in any units."""

import math


def fixed(value: float, decimals: int = 4) -> str:
    """With so many decimals, unless they would hide a value that is in small or large units."""
    return f"{value + 0.0:.{decimals}{'f' if _is_plain(value, decimals) else 'g'}}"


def bound(value: float | None, sense: int = 1) -> str:
    """An upper bound, or with a `sense` of −1 a lower one, rounded so that it still is one."""
    if value is None or not math.isfinite(value):
        return "unknown"
    unit = 1e-7 if _is_plain(value, 7) else 10.0 ** (math.floor(math.log10(abs(value))) - 6)
    return fixed(sense * math.ceil(sense * value / unit) * unit, 7)


def _is_plain(value: float, decimals: int) -> bool:
    return value == 0 or 10.0 ** (3 - decimals) <= abs(value) < 1e9
