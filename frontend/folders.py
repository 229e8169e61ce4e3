"""Find the data files of a folder or a zip archive, within a size limit."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ..engine.errors import FileError
from .formats.table import FORMATS
from .settings import MAX_BYTES
from .storage import File, check_size

_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")
_NOTE = re.compile(r"(?i:readme.*|license(\.\w+)?)|LICENSE.*")  # but not license_agreement.json
_OFFICE_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}


def open_path(path: str | Path) -> list[File]:
    """Read a file, or the data files of a folder."""
    path = Path(path)
    try:
        paths = [path, *_companions(path)]
        if path.is_dir():
            names = [
                item.relative_to(path).as_posix() for item in path.rglob("*") if item.is_file()
            ]
            paths = [path / name for name in data_files(names, str(path))]
        check_size(sum(item.stat().st_size for item in paths), str(path), MAX_BYTES)
        return [File(str(item), item.read_bytes()) for item in paths]
    except OSError as error:
        raise FileError(str(path), None, f"cannot be read: {error.strerror}.") from None


def _companions(path: Path) -> list[Path]:
    """The files that belong to a single one, as a text does to its annotations."""
    formats = [format for format in FORMATS.values() if path.suffix.lower() in format.suffixes]
    beside = [path.with_suffix(suffix) for format in formats for suffix in format.companions]
    return [item for item in beside if item.is_file()]


def unpack(files: Sequence[File], limit: int) -> list[File]:
    """Replace each zip archive by its data files, in memory."""
    found: list[File] = []
    for file in files:
        if not file.content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            found.append(file)
            continue
        try:
            found += _members(file, sum(len(other.content) for other in found), limit)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            if isinstance(error, FileError):
                raise
            problem = f"the archive cannot be read, and may be damaged or cut off ({error})."
            raise FileError(file.name, None, f"{problem} Save it again.") from None
    return found


def _members(file: File, held: int, limit: int) -> list[File]:
    """An Office document is a zip archive too. It stays whole, but its size is checked."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
        is_document = not _OFFICE_PARTS.isdisjoint(members)
        names = list(members) if is_document else data_files(list(members), file.name)
        check_size(held + sum(members[name].file_size for name in names), file.name, limit)
        methods = {members[name].compress_type for name in names}
        if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise FileError(file.name, None, "only deflate compression is read. Zip it again.")
        if is_document:
            return [file]
        found = []
        for name in names:
            with archive.open(name) as stream:
                found.append(File(f"{file.name}/{name}", stream.read(members[name].file_size + 1)))
    for member in found:
        if member.content.startswith(b"PK\x03\x04"):  # a workbook, which unpacks further
            with zipfile.ZipFile(io.BytesIO(member.content)) as inner:
                held += sum(part.file_size for part in inner.infolist())
            check_size(held, member.name, limit)
    return found


def data_files(names: list[str], container: str) -> list[str]:
    """The files of the first format that claims some by their suffix, or else all files."""
    paths = {name: PurePosixPath(name.replace("\\", "/")) for name in sorted(names)}
    annotated = {str(path.with_suffix("")) for path in paths.values() if path.suffix == ".ann"}
    names = [
        name
        for name, path in paths.items()
        if not any(part.startswith((".", "~$")) or part in _CLUTTER for part in path.parts)
        and not (_NOTE.fullmatch(path.name) and str(path.with_suffix("")) not in annotated)
    ]
    for format in FORMATS.values():
        if claimed := [name for name in names if name.lower().endswith(format.suffixes)]:
            names = claimed + [name for name in names if name.lower().endswith(format.companions)]
            break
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
