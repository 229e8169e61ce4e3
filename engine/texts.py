"""Forms of a text that differences which do not count are gone from."""

import unicodedata


def canonical(text: str) -> str:
    """One spelling for all that Unicode calls canonically equivalent."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def squeezed(text: str) -> str:
    """Without any whitespace, which tokens do not keep."""
    return "".join(canonical(text).split())
