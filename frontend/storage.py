"""Get the text of a file, a folder or a zip archive, within a size limit."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MAX_BYTES = 1_000_000_000
_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


class File(NamedTuple):
    name: str
    content: bytes

    def text(self) -> str:
        try:
            text = io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig").read()
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise FileError(self.name, line, "this is not UTF-8 text. Save it as UTF-8.") from None
        if not text or text.isspace():
            raise FileError(self.name, 1, "the file is empty.")
        return text


class FileError(ValueError):
    def __init__(self, name: str, line: int | None, problem: str) -> None:
        super().__init__(f"{name}{f', line {line}' if line else ''}: {problem}")


def open_path(path: str | Path) -> list[File]:
    """Read a file, or the data files of a folder."""
    path = Path(path)
    try:
        paths = [path]
        if path.is_dir():
            names = [
                item.relative_to(path).as_posix() for item in path.rglob("*") if item.is_file()
            ]
            paths = [path / name for name in _data_files(names, str(path))]
        _check_size(sum(item.stat().st_size for item in paths), str(path), MAX_BYTES)
        return [File(str(item), item.read_bytes()) for item in paths]
    except OSError as error:
        raise FileError(str(path), None, f"cannot be read: {error.strerror}.") from None


def unpack(files: Sequence[File], limit: int) -> list[File]:
    """Replace each zip archive by its data files, in memory."""
    found: list[File] = []
    for file in files:
        if not file.content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            found.append(file)
            continue
        try:
            with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
                members = {m.filename: m for m in archive.infolist() if not m.is_dir()}
                chosen = [members[name] for name in _data_files(list(members), file.name)]
                held = sum(len(other.content) for other in found)
                _check_size(held + sum(member.file_size for member in chosen), file.name, limit)
                for member in chosen:
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile("only deflate compression is read")
                    with archive.open(member) as stream:
                        content = stream.read(member.file_size + 1)
                    found.append(File(f"{file.name}/{member.filename}", content))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            problem = f"the archive cannot be read, and may be cut off ({error}). Zip it again."
            raise FileError(file.name, None, problem) from None
    return found


def _data_files(names: list[str], container: str) -> list[str]:
    """The JSON files, or all files if there are none. They must share one folder."""
    paths = {name: PurePosixPath(name.replace("\\", "/")) for name in sorted(names)}
    names = [
        name
        for name, path in paths.items()
        if not any(part.startswith(".") or part in _CLUTTER for part in path.parts)
        and not path.name.upper().startswith(("README", "LICENSE"))
    ]
    names = [name for name in names if name.lower().endswith((".json", ".jsonl"))] or names
    if not names:
        raise FileError(container, None, "it holds no data files.")
    folders = sorted({str(paths[name].parent) for name in names})
    if len(folders) > 1:
        raise FileError(
            container,
            None,
            f"it has data in several folders, such as {folders[0]!r} and {folders[1]!r}. "
            "Put the files of one split together.",
        )
    return names


def _check_size(size: int, name: str, limit: int) -> None:
    if size > limit:
        raise FileError(
            name,
            None,
            f"its {size / 1e6:,.0f} MB pass the limit of {limit / 1e6:,.0f} MB. "
            "Stream larger data through add_batch in Python.",
        )
