"""The Cloud Storage emulator as a pod, for a cluster whose node the tests cannot reach."""

import base64
import io
import re
import subprocess
import zipfile
from contextlib import contextmanager
from pathlib import Path

import gcp_storage_emulator

from seedpod_core.spec.pods import PodsSpec, Volume
from seedpod_operator.builders.pods import pod_spec, small_pod_settings

SCRIPT = Path(__file__).parents[1] / "cluster" / "emulator.py"


def zipped_emulator():
    package, buffer = Path(gcp_storage_emulator.__file__).parent, io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(SCRIPT, "__main__.py")
        for path in package.rglob("*.py"):
            archive.write(path, path.relative_to(package.parent))
    return base64.b64encode(buffer.getvalue()).decode()


@contextmanager
def emulator_pod(cluster):
    """Yields the emulator's address from here, and from pods."""
    with cluster.namespace() as namespace:
        metadata = {"name": "gcs", "namespace": namespace}
        program = {"kind": "ConfigMap", "metadata": metadata, "binaryData": {"gcs.zip": zipped_emulator()}}
        pods = small_pod_settings(PodsSpec(volumes=[Volume(mount_path="/gcs", config_map="gcs")]), memory="2Gi")
        spec = pod_spec(pods, cluster.operator_image, ["python", "/gcs/gcs.zip", "0.0.0.0", "4443"])
        spec["containers"][0]["readinessProbe"] = {"tcpSocket": {"port": 4443}, "periodSeconds": 1}
        cluster.api.create(program)
        cluster.api.create({"kind": "Pod", "metadata": metadata, "spec": spec | {"terminationGracePeriodSeconds": 1}})
        cluster.kubectl("wait", "-n", namespace, "--for=condition=Ready", "pod/gcs", "--timeout=180s")
        address = cluster.kubectl("get", "-n", namespace, "pod/gcs", "-o", "jsonpath={.status.podIP}").stdout
        command = ["kubectl", "--kubeconfig", cluster.kubeconfig, "port-forward", "-n", namespace, "pod/gcs", ":4443"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward:
            try:
                local = re.search(r"127\.0\.0\.1:\d+", forward.stdout.readline())[0]
                # kubectl prints a line for each connection, and would block once the pipe is full.
                subprocess.Popen(["cat"], stdin=forward.stdout, stdout=subprocess.DEVNULL)
                yield f"http://{local}", f"http://{address}:4443"
            finally:
                forward.terminate()
