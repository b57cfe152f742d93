"""Whether a new surface keeps every promise of an earlier one.

A promise is kept if its line is still there, or has only grown: a signature by optional parameters, or a field by more
choices.
"""

import ast
import re

_SIGNATURE = re.compile(r"(?P<name>[\w.]+)\((?P<values>.*)\)")
_CHOICES = re.compile(r"(?P<name>.+: \w+) \((?P<values>.*)\)")


def broken_promises(earlier, current):
    """The lines of the surface `earlier` that the surface `current` does not keep."""
    current_lines = current.splitlines()
    changed = [line for line in earlier.splitlines() if line not in current_lines]
    return [line for line in changed if not any(_extends(line, candidate) for candidate in current_lines)]


def _extends(old_line, new_line):
    for pattern, extends_values in ((_SIGNATURE, _extends_parameters), (_CHOICES, _extends_choices)):
        old = pattern.fullmatch(old_line)
        new = pattern.fullmatch(new_line)
        if old and new and old["name"] == new["name"]:
            return extends_values(old["values"], new["values"])
    return False


def _extends_choices(old, new):
    return set(old.split(", ")) <= set(new.split(", "))


def _extends_parameters(old, new):
    old_positional, old_others = _parameters(old)
    new_positional, new_others = _parameters(new)
    if new_positional[: len(old_positional)] != old_positional or not old_others <= new_others:
        return False
    added_positional = new_positional[len(old_positional) :]
    if added_positional and any(re.match(r"\*\w", parameter) for parameter in old_others):
        return False  # it would take the first of the `*args`
    added = [*added_positional, *(new_others - old_others)]
    return all("=" in parameter or parameter.startswith("*") for parameter in added)


def _parameters(text):
    """The positional parameters in order, and the set of the others, each as `name`, `name=default` or `*name`."""
    arguments = ast.parse(f"def function({text}): pass").body[0].args
    required = [None] * (len(arguments.args) - len(arguments.defaults))
    positional = list(map(_parameter_text, arguments.args, required + arguments.defaults))
    others = set(map(_parameter_text, arguments.kwonlyargs, arguments.kw_defaults))
    if arguments.vararg:
        others.add(f"*{arguments.vararg.arg}")
    if arguments.kwarg:
        others.add(f"**{arguments.kwarg.arg}")
    return positional, others


def _parameter_text(argument, default):
    return argument.arg if default is None else f"{argument.arg}={ast.unparse(default)}"
