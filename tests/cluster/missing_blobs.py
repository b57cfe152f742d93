"""List the files of an OCI folder that an import needs, given on standard input the digests that the node has.

Blobs that no image refers to any more are deleted on the way.
"""

import json
import sys
from pathlib import Path


def blob(digest):
    return "blobs/" + digest.replace(":", "/")


folder = Path(sys.argv[1])
present = set(sys.stdin.read().split())
index = json.loads((folder / "index.json").read_text())
# An image that was replaced stays in the index, without its name.
index["manifests"] = [image for image in index["manifests"] if image.get("annotations")]
(folder / "index.json").write_text(json.dumps(index))

descriptions, layers = set(), set()
for image in index["manifests"]:
    manifest = json.loads((folder / blob(image["digest"])).read_text())
    descriptions |= {image["digest"], manifest["config"]["digest"]}
    layers |= {layer["digest"] for layer in manifest["layers"]}

for path in folder.glob("blobs/sha256/*"):
    if f"sha256:{path.name}" not in descriptions | layers:
        path.unlink()
print("oci-layout", "index.json", *map(blob, sorted(descriptions | (layers - present))), sep="\n")
