"""Comparing JSON values."""

from typing import Any


def same_value(first: Any, second: Any, *, exact: bool = False) -> bool:
    """Equality as JSON has it, at any depth: `true` is not 1. With `exact`, 1.0 is not 1 either."""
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
        elif left != right or (
            type(left) is not type(right) and (exact or bool in (type(left), type(right)))
        ):
            return False
    return True
