"""What looks like a credential. It is a safety net for a slip, not a scanner."""

import re
from fnmatch import fnmatch
from pathlib import Path

_FOLDERS = {".aws", ".azure", ".docker", ".gnupg", ".kube", ".ssh", "gcloud"}
_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".boto", ".git-credentials", ".netrc", ".npmrc", ".pgpass", ".pypirc"),
    *("id_dsa", "id_ecdsa", "id_ed25519", "id_rsa", "*.jks", "*.key", "*.p12", "*.pem", "*.pfx"),
    *("*kubeconfig", "credentials", "*credentials.json", "client_secret*.json", "secrets.toml", "secrets.y*ml"),
)
_CONTENTS = [
    re.compile(pattern)
    for pattern in (
        rb"-----BEGIN [A-Z ]*PRIVATE KEY",
        rb'"type"\s*:\s*"(?:service_account|authorized_user)"',
        rb"client-key-data:\s*\S",
        rb"AKIA[0-9A-Z]{16}\b",
        rb"gh[pousr]_[A-Za-z0-9]{36}\b",
        rb"github_pat_\w{60}",
        rb"hf_[A-Za-z0-9]{34}\b",
    )
]
_READ_BYTES = 256 * 1024


def looks_secret(path: Path) -> bool:
    """Judge a folder by its name, and a file by its name and its first bytes. A link also answers for its target."""
    names = {path.name.lower(), path.resolve().name.lower()}
    if path.is_dir():
        return bool(names & _FOLDERS)
    if any(fnmatch(name, pattern) for name in names for pattern in _NAMES):
        return True
    with path.open("rb") as file:
        start = file.read(_READ_BYTES)
    return any(pattern.search(start) for pattern in _CONTENTS)
