"""A file's bytes, its text, and errors that name it."""

import codecs
import io
from typing import NamedTuple

from ..engine.errors import FileError

_NOT_TEXT = {
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF89a": "a GIF image",
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"BZh91AY": "compressed with bzip2. Unpack it",
    b"\xfd7zXZ": "compressed with xz. Unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save a workbook as plain .xlsx",
    b"PK\x03\x04": "an archive, or a document other than an .xlsx workbook",
    b"PAR1": "a Parquet file. Leave out --format",
    b"ARROW1": "an Arrow file. Save it as Parquet",
    b"\xff\xff\xff\xff": "an Arrow stream. Save it as Parquet",
    b"\x93NUMPY": "a NumPy array. Pass it to the metric in Python",
    b"\x80\x04\x95": "a pickle. Save its content as JSON",
    b"\x80\x05\x95": "a pickle. Save its content as JSON",
    b"SQLite format 3": "an SQLite database. Export the table as CSV",
}


class File(NamedTuple):
    name: str
    content: bytes
    encoding: str = ""  # where it is known, as for pasted text
    encoding_flag: str = "--encoding"  # with which the user can name it

    @property
    def encoding_cure(self) -> str:
        return f"Save it as UTF-8, or name its encoding with {self.encoding_flag}."

    def text(self, encoding: str = "utf-8") -> str:
        """The content without a byte-order mark, and with \\n at the end of each line."""
        text = self.decoded(encoding).removeprefix("\ufeff")
        if not text or text.isspace():
            raise FileError(self.name, 1, "the file is empty.")
        if "\0" in text[:1000]:
            problem = "it has zero bytes, so it is binary, or has an encoding such as utf-16."
            raise FileError(self.name, None, f"{problem} {self.encoding_cure}")
        return text

    def decoded(self, encoding: str, keeps_line_ends: bool = False) -> str:
        """The content as text, which may be empty."""
        encoding = self.encoding or encoding
        for signature, kind in _NOT_TEXT.items():
            if self.content.startswith(signature):
                raise FileError(self.name, None, f"this is not text, but {kind}.")
        newline = "" if keeps_line_ends else None
        try:
            return io.TextIOWrapper(io.BytesIO(self.content), encoding, newline=newline).read()
        except LookupError:
            raise ValueError(f"{encoding!r} is no encoding. Try latin-1 or utf-16.") from None
        except UnicodeError as error:
            line = self.content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            name = codecs.lookup(encoding).name.upper()
            raise FileError(
                self.name, line, f"this is not {name} text. {self.encoding_cure}"
            ) from None


def check_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise FileError(
            name,
            None,
            f"its {size / 1e6:,.0f} MB pass the limit of {limit / 1e6:,.0f} MB. "
            "Stream larger data through add_batch in Python.",
        )
