"""The `normalize` functions that the command line and the Space offer by name."""


def lower(text: str) -> str:
    return text.lower()


def compact(text: str) -> str:
    return "".join(text.lower().replace("_", " ").split())


NORMALIZERS = {"lower": lower, "compact": compact}
