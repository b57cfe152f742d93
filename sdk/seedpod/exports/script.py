"""A policy as one Python file: the very modules that seedpod acts with, and the snapshot as text."""

import ast
import base64
import inspect
import zlib
from types import ModuleType

from seedpod_core.policy import actions, actor, archive, moments, network, observations, player, snapshot

FIRST_LINE = b'"""A policy exported by seedpod. It needs NumPy and nothing else.\n'
_USAGE = '''
    policy = load_policy()
    policy.reset()                      # at the start of each episode
    action = policy.act(observation)    # mask=... and agent=... where the task has them
"""
'''
_LOADER = """def load_policy() -> Policy:
    return Policy(Snapshot.from_bytes(zlib.decompress(base64.b64decode(_SNAPSHOT))))"""
# Each module comes after those that it imports.
_MODULES = (observations, actions, network, moments, actor, archive, snapshot, player)


def as_script(policy: snapshot.Snapshot, task: str, wrappers: list[str]) -> str:
    imports, bodies = {"import base64", "import zlib"}, []
    for module in _MODULES:
        own_imports, body = _split(module)
        imports |= own_imports
        bodies.append(body)
    facts = f"TASK = {task!a}\nWRAPPERS_LEFT_OUT = {wrappers!a}"
    text = base64.b64encode(zlib.compress(policy.to_bytes())).decode()
    data = '_SNAPSHOT = """\n' + "\n".join(text[start : start + 120] for start in range(0, len(text), 120)) + '\n"""'
    head = FIRST_LINE.decode() + _USAGE + "\n" + "\n".join(sorted(imports))
    return "\n\n\n".join([head, facts, *bodies, _LOADER, data]) + "\n"


def _split(module: ModuleType) -> tuple[set[str], str]:
    """A module's imports from outside seedpod, and its source after the imports."""
    source = inspect.getsource(module)
    statements = [node for node in ast.parse(source).body if isinstance(node, ast.Import | ast.ImportFrom)]
    imports = {line for line in map(ast.unparse, statements) if "seedpod_core" not in line}
    return imports, "\n".join(source.splitlines()[statements[-1].end_lineno :]).strip()
