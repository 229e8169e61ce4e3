"""Join the modules of engine/ into engine.py, the one file that `evaluate.load` can fetch."""

import ast
import builtins
from collections.abc import Iterator
from graphlib import TopologicalSorter
from pathlib import Path

HEADER = "# Generated from engine/ by `python tools/join_engine.py`. Do not edit.\n"


def joined(folder: Path) -> str:
    """Each module after those that it imports, without its imports of them."""
    paths = sorted(path for path in folder.rglob("*.py") if path.name != "__init__.py")
    trees = {path: ast.parse(path.read_text("utf-8")) for path in paths}
    refuse_clashes(trees)
    imports = {path: own_imports(path, tree) for path, tree in trees.items()}
    needs = {path: [source(path, node) for node in imports[path]] for path in paths}
    parts = [HEADER]
    for path in TopologicalSorter(needs).static_order():  # which refuses a circle of imports
        lines = path.read_text("utf-8").splitlines(keepends=True)
        for node in reversed(imports[path]):
            del lines[node.lineno - 1 : node.end_lineno]
        parts += [f"\n\n# ---- {path.relative_to(folder.parent).as_posix()} ----\n", *lines]
    return "".join(parts)


def own_imports(path: Path, tree: ast.Module) -> list[ast.ImportFrom]:
    """The relative imports, which must be ones that the joined file can do without."""
    found = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level]
    for node in found:
        is_renamed = any(alias.asname for alias in node.names)
        if node not in tree.body or is_renamed or not source(path, node).is_file():
            raise SystemExit(f"{path}:{node.lineno}: write `from .module import name` at the top.")
    return found


def source(path: Path, node: ast.ImportFrom) -> Path:
    """The file that a relative import names."""
    return path.parents[node.level - 1] / f"{(node.module or '').replace('.', '/')}.py"


def refuse_clashes(trees: dict[Path, ast.Module]) -> None:
    """In one file, a name that two modules define would mean the later one in both."""
    origins = {name: "Python" for name in dir(builtins)}
    for path, tree in trees.items():
        for name, origin in bindings(tree, str(path)):
            if origins.setdefault(name, origin) != origin:
                raise SystemExit(f"{name} is defined by {origins[name]} and {origin}. Rename one.")


def bindings(node: ast.AST, module: str) -> Iterator[tuple[str, str]]:
    """The names that are bound at the top level, each with what it comes from."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name, module
        case ast.Name(ctx=ast.Store()):
            yield node.id, module
        case ast.Import():
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        case ast.ImportFrom(level=0):
            for alias in node.names:
                yield alias.asname or alias.name, f"{node.module}.{alias.name}"
        case ast.comprehension() | ast.Lambda():
            pass  # their names are their own
        case _:
            for child in ast.iter_child_nodes(node):
                yield from bindings(child, module)


if __name__ == "__main__":
    root = Path(__file__).resolve().parent.parent
    (root / "engine.py").write_bytes(joined(root / "engine").encode())
