"""Pieces of bytes or text, cut anywhere, as whole characters."""

import codecs


def utf8_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def decode(held: bytes | str, piece: bytes | str) -> tuple[str, int, bytes | str, bool]:
    """Join a piece to the half character held from the last one.

    Returns the whole characters, their length in UTF-8, what to hold now, and whether all is well formed.
    """
    if isinstance(piece, str):
        if isinstance(held, str):
            return _pair_surrogates(held + piece)
        return "", 0, held, not piece
    if isinstance(held, str) and held and piece:
        text, size, rest, well_formed = decode("", piece)
        return held + text, utf8_length(held) + size, rest, well_formed
    data = held + piece if isinstance(held, bytes) else piece
    try:
        text, size = codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError as error:
        return str(data[: error.start], "utf-8"), error.start, "", False
    return text, size, (bytes(data[size:]) or "") if piece else held, True


def _pair_surrogates(text: str) -> tuple[str, int, str, bool]:
    try:
        return text, len(text if text.isascii() else text.encode()), "", True
    except UnicodeEncodeError:
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    held = text[-1] if "\ud800" <= text[-1] < "\udc00" else ""
    text = text.removesuffix(held)
    return text, utf8_length(text), held, True
