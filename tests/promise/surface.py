"""The promised surface: all that users' programs, scripts and manifests can depend on, one line for each thing."""

import dataclasses
import inspect
from functools import cached_property

import seedpod
import seedpod.bullet
from seedpod_operator.crds import definitions
from tests.promise.reference import commands


def _signature(function):
    """Without annotations, whose text changes with the version of Python."""
    signature = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"]
    return str(inspect.Signature(parameters))


def _members(name, cls):
    """The public fields, properties and methods that seedpod itself gives a class."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("seedpod")]
    if dataclasses.is_dataclass(cls):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(cls) if not field.name.startswith("_"))
    elif issubclass(cls, tuple):
        yield from (f"{name}.{field}" for field in cls._fields)
    elif any("__init__" in vars(base) for base in own):
        yield name + _signature(cls.__init__)
    for base in own:
        for key, member in vars(base).items():
            if key.startswith("_"):
                continue
            if isinstance(member, property | cached_property):
                yield f"{name}.{key}"
            elif inspect.isroutine(member):
                yield f"{name}.{key}{_signature(getattr(cls, key))}"


def _python(module):
    for key in module.__all__:
        name = f"{module.__name__}.{key}"
        value = getattr(module, key)
        if inspect.ismodule(value):
            yield from _python(value)
        elif inspect.isclass(value):
            yield from (name, *_members(name, value))
        else:
            yield name + (_signature(value) if callable(value) else "")


def _command_line():
    for name, command in commands().items():
        yield f"seedpod {name}"
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for index, each in enumerate(arguments, 1):
            yield f"seedpod {name} argument {index}{'' if each.required else ', optional'}"
        for each in command.params:
            if each not in arguments:
                for option in each.opts + each.secondary_opts:
                    yield f"seedpod {name} {option}{_option_value(each)}"


def _option_value(option):
    if option.is_flag:
        return ""
    return " VALUE, required" if option.required else " VALUE"


def _fields(path, schema):
    choices = f" ({', '.join(map(str, schema['enum']))})" if "enum" in schema else ""
    yield f"{path}: {schema.get('type', 'any')}{choices}"
    for key, inner in schema.get("properties", {}).items():
        yield from _fields(f"{path}.{key}", inner)
    yield from (f"{path}.{key} is required" for key in schema.get("required", []))
    for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            yield from _fields(path + suffix, schema[key])


def _resources():
    for definition in definitions().values():
        for version in definition["spec"]["versions"]:
            name = f"{version['name']} {definition['spec']['names']['kind']}"
            yield from _fields(name, version["schema"]["openAPIV3Schema"])


def surface():
    python = [*_python(seedpod), *_python(seedpod.bullet)]
    parts = {"Python": python, "Command line": _command_line(), "Resources": _resources()}
    sections = [[f"# {title}", *sorted(set(lines))] for title, lines in parts.items()]
    return "\n".join("\n".join(section) + "\n" for section in sections)
