"""Jinja2 templates of manifests, in which a user's text can never be read as YAML structure."""

import json
import re
from typing import Any

import jinja2
import yaml

from seedpod_core.errors import SeedpodError
from seedpod_operator.kube.objects import Object

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class TemplateError(SeedpodError):
    """An administrator's template does not give a manifest."""


def _quoted(value: Any) -> str:
    """`value` as one line of YAML. JSON nearly is that, but YAML has no surrogate pairs and more line breaks."""
    if isinstance(value, jinja2.Undefined):
        return str(value)  # raises, and names the variable
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[^ -~]", lambda match: f"\\U{ord(match[0]):08x}", text)


class Templates:
    """The templates of all manifests. Every `{{ value }}` is written quoted.

    A file in `folder`, which an administrator provides, replaces the built-in template of the same name.
    """

    def __init__(self, folder: str | None = None) -> None:
        loaders: list[jinja2.BaseLoader] = [jinja2.FileSystemLoader(folder)] if folder else []
        self._environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([*loaders, jinja2.PackageLoader("seedpod_operator.builders")]),
            undefined=jinja2.StrictUndefined,
            finalize=_quoted,
            trim_blocks=True,
            lstrip_blocks=True,
        )

    def render(self, template: str, /, **values: Any) -> Object:
        """The manifest that the file `TEMPLATE.yaml.j2` gives for those values."""
        file = f"{template}.yaml.j2"
        try:
            text = self._environment.get_template(file).render(values)
            manifest = yaml.load(text, _LOADER)
        except (jinja2.TemplateError, yaml.YAMLError, TypeError) as error:
            raise TemplateError(f"The operator's template {file} is broken: {error}") from None
        if not isinstance(manifest, dict) or not isinstance(manifest.get("spec"), dict):
            raise TemplateError(f"The operator's template {file} is broken: it gives no `spec`.")
        return manifest
