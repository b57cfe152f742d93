"""Spotting credentials, so that they are not shipped by mistake. It knows only the common kinds."""

import re
from fnmatch import fnmatch
from pathlib import Path

_SECRET_FOLDERS = {".aws", ".azure", ".docker", ".gnupg", ".kube", ".ssh", "gcloud"}
_SECRET_FILE_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".boto", ".git-credentials", ".netrc", ".npmrc", ".pgpass", ".pypirc"),
    *("id_dsa", "id_ecdsa", "id_ed25519", "id_rsa", "*.jks", "*.key", "*.p12", "*.pem", "*.pfx"),
    *("*kubeconfig", "credentials", "*credentials.json", "client_secret*.json", "secrets.toml", "secrets.y*ml"),
)
_SECRET_CONTENTS = [
    re.compile(pattern)
    for pattern in (
        rb"-----BEGIN [A-Z ]*PRIVATE KEY",
        rb'"type"\s*:\s*"(?:service_account|authorized_user)"',
        rb"client-key-data:\s*\S",  # a kubeconfig
        rb"AKIA[0-9A-Z]{16}\b",  # an AWS access key
        rb"gh[pousr]_[A-Za-z0-9]{36}\b",  # a GitHub token
        rb"github_pat_\w{60}",
        rb"hf_[A-Za-z0-9]{34}\b",  # a Hugging Face token
    )
]
_SCANNED_BYTES = 256 * 1024
_SECRET_MODULE_NAMES = ("*secret*", "*credential*")
_SECRET_ASSIGNMENT = re.compile(rb"""(?i)(?:api_?key|secret|password|token)\w{0,20}["'\] ]*[=:] *["'][^"'\s]{8,}["']""")


def looks_like_credential(path: Path) -> bool:
    """Judge a folder by its name, and a file by its name and first bytes. A link is judged by its target too."""
    names = {path.name.lower(), path.resolve().name.lower()}
    if path.is_dir():
        return bool(names & _SECRET_FOLDERS)
    if any(fnmatch(name, pattern) for name in names for pattern in _SECRET_FILE_NAMES):
        return True
    with path.open("rb") as file:
        start = file.read(_SCANNED_BYTES)
    return any(pattern.search(start) for pattern in _SECRET_CONTENTS)


def source_looks_like_credential(path: Path, text: bytes) -> bool:
    """Judge a source file by its path and `text`. This is stricter, since a run works without its copy of the file."""
    name = path.name.lower()
    if path.parent.name.lower() in _SECRET_FOLDERS:
        return True
    if any(fnmatch(name, pattern) for pattern in (*_SECRET_FILE_NAMES, *_SECRET_MODULE_NAMES)):
        return True
    return any(pattern.search(text) for pattern in (*_SECRET_CONTENTS, _SECRET_ASSIGNMENT))
