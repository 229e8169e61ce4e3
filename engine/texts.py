"""Forms of a text that differences which do not count are gone from."""

import unicodedata


def canonical(text: str) -> str:
    """One spelling for all that Unicode calls canonically equivalent.

    Half a surrogate pair, which a cut-off generation can leave and Arrow refuses, is spelled out.
    """
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).encode(errors="backslashreplace").decode()


def squeezed(text: str) -> str:
    """Without any whitespace, which tokens do not keep."""
    return "".join(canonical(text).split())
