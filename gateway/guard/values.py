"""Comparing JSON values."""

from typing import Any


def same_value(first: Any, second: Any) -> bool:
    """Equality as JSON has it: unlike in Python `true` is not 1, and depth is no obstacle."""
    pairs = [(first, second)]
    while pairs:
        left, right = pairs.pop()
        if type(left) is dict and type(right) is dict:
            if left.keys() != right.keys():
                return False
            pairs += ((value, right[key]) for key, value in left.items())
        elif type(left) is list and type(right) is list:
            if len(left) != len(right):
                return False
            pairs += zip(left, right, strict=True)
        elif (type(left) is bool) != (type(right) is bool) or left != right:
            return False
    return True
