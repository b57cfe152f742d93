"""A policy as one Python file: the source of the modules that seedpod acts with, and the snapshot as text."""

import ast
import base64
import inspect
import zlib
from types import ModuleType

from seedpod_core.policy import (
    actions,
    actor,
    archive,
    background,
    graph,
    graph_operations,
    moments,
    network,
    observations,
    snapshot,
    trained_policy,
)

FIRST_LINE = b'"""A policy exported by seedpod. It needs NumPy and nothing else.\n'
_USAGE = '''
    policy = load_policy()
    policy.reset()                      # at the start of each episode
    action = policy.act(observation)    # mask=... and agent=... where the task has them
"""
'''
_LOADER = """def load_policy() -> Policy:
    return Policy(Snapshot.from_bytes(zlib.decompress(base64.b64decode(_SNAPSHOT))))"""
_LINE_LENGTH = 120
# Each module comes after those that it imports.
_MODULES = (
    observations,
    actions,
    graph,
    graph_operations,
    network,
    moments,
    background,
    actor,
    archive,
    snapshot,
    trained_policy,
)


def as_script(policy: snapshot.Snapshot, task: str, wrappers: list[str]) -> str:
    """The source of a module whose `load_policy()` returns the policy."""
    imports = {"import base64", "import zlib"}
    bodies = []
    has_graph = any(each.design.network.custom for each in policy.actors.values())
    for module in _MODULES:
        if module is graph_operations and not has_graph:
            continue
        own_imports, body = _split_imports_from_body(module)
        imports |= own_imports
        bodies.append(body)
    constants = f"TASK = {task!a}\nWRAPPERS_LEFT_OUT = {wrappers!a}"
    header = FIRST_LINE.decode() + _USAGE + "\n" + "\n".join(sorted(imports))
    return "\n\n\n".join([header, constants, *bodies, _LOADER, _snapshot_literal(policy)]) + "\n"


def _snapshot_literal(policy: snapshot.Snapshot) -> str:
    encoded = base64.b64encode(zlib.compress(policy.to_bytes())).decode()
    lines = [encoded[start : start + _LINE_LENGTH] for start in range(0, len(encoded), _LINE_LENGTH)]
    return "\n".join(['_SNAPSHOT = """', *lines, '"""'])


def _split_imports_from_body(module: ModuleType) -> tuple[set[str], str]:
    """A module's imports from outside seedpod, and its source after the imports. Docstrings would add a quarter."""
    source = inspect.getsource(module)
    tree = ast.parse(source)
    statements = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    imports = {line for line in map(ast.unparse, statements) if "seedpod_core" not in line}
    left_out = set(range(1, (statements[-1].end_lineno or 0) + 1))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            left_out.update(range(node.lineno, (node.end_lineno or 0) + 1))
    body_lines = [line for number, line in enumerate(source.splitlines(), 1) if number not in left_out]
    return imports, "\n".join(body_lines).strip()
