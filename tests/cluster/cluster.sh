#!/bin/bash
# A real one-node Kubernetes cluster with no Docker and no registry. Needs root and cgroup v1.
#
#   cluster.sh install      fetch the programs that are missing (apt, conda-forge)
#   cluster.sh up           start, with the images of images.sh, a Cloud Storage emulator, and MinIO
#   cluster.sh env          print the variables that point the tests at it: eval "$(cluster.sh env)"
#   cluster.sh refresh [IMAGE..]  build the images again if their sources changed, and load them
#   cluster.sh exec CMD..   run CMD on the node (pod and Service addresses are reachable only there)
#   cluster.sh restart-api  kill the API server, which comes back by itself
#   cluster.sh down         stop, and remove everything that up made, even after a crash
#
# CLUSTER_NAME (default seedpod) tells several clusters apart. The node has its own network, mount, PID, UTS, IPC
# and cgroup namespaces. No link leads out; the API server and the stores are relayed to 127.0.0.1 by Unix sockets.
set -euo pipefail

SELF=$(readlink -f "$0")
HERE=$(dirname "$SELF")
BASE=${CLUSTER_HOME:-$HOME/.cache/seedpod-cluster} # programs, images and state
NAME=${CLUSTER_NAME:-seedpod}
STATE=$BASE/clusters/$NAME
PYTHON=${CLUSTER_PYTHON:-$HERE/../../.venv/bin/python} # has the emulator
GCS_NODE_PORT=4443 S3_NODE_PORT=9000
S3_USER=seedpod-test-user S3_PASSWORD=seedpod-test-secret # as in tests/s3.py
API_PORT= GCS_PORT= S3_PORT=
[[ ! -f $STATE/ports ]] || read -r API_PORT GCS_PORT S3_PORT <"$STATE/ports"
NODE_IP=10.244.0.1 POD_CIDR=10.244.0.0/24 SERVICE_CIDR=10.96.0.0/24 API_SERVICE_IP=10.96.0.1
CONTROLLERS="cpu cpuacct cpuset memory devices freezer blkio pids"
export PATH=$BASE/env/bin:$PATH KUBECONFIG=$STATE/admin.kubeconfig KUBECACHEDIR=$STATE/kubecache

say() { echo "[${SECONDS}s] $*" >&2; }
fail() { echo "error: $*" >&2; exit 1; }

wait_for() { # DESCRIPTION COMMAND..
  local what=$1 deadline=$((SECONDS + 180)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { echo "timed out: $what (see $STATE/log)" >&2; return 1; }
    sleep 0.5
  done
  say "$what"
}

# A process is recorded as "pid start-time", so that a reused pid is never signalled.
stamp() { echo "$1 $(awk '{print $22}' "/proc/$1/stat" 2>/dev/null)"; }
remember() { stamp "$2" >"$STATE/$1.pid"; }
live_pid() {
  local pid
  [[ -f $STATE/$1.pid ]] && read -r pid _ <"$STATE/$1.pid" &&
    [[ $(stamp "$pid") == "$(<"$STATE/$1.pid")" ]] && echo "$pid"
}

check_machine() {
  local instead="Use a cluster of your own instead: see SEEDPOD_E2E_KUBECONFIG in CONTRIBUTING.md."
  [[ $(uname) == Linux && $EUID == 0 ]] || fail "the test cluster needs root on Linux. $instead"
  [[ -d /sys/fs/cgroup/pids ]] || fail "the test cluster needs cgroup v1. $instead"
}

# Only the program is wanted. Installing the package would start a registry on this machine.
install_registry() (
  cd "$BASE/env"
  apt-get download -qq -o APT::Sandbox::User=root docker-registry || { apt-get update -qq && apt-get download -qq docker-registry; }
  dpkg-deb --fsys-tarfile docker-registry_*.deb | tar -x --strip-components 2 ./usr/bin/docker-registry
  rm docker-registry_*.deb
)

cmd_install() {
  check_machine
  local conda packages=(containerd runc containernetworking-plugins iptables conntrack iproute2 socat buildah
    mmdebstrap busybox-static openssl procps)
  if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null
  fi
  [[ ! -f $BASE/env/complete ]] || return 0
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "Kubernetes' programs come from conda-forge: install micromamba first"
  rm -rf "$BASE/env"
  "$conda" create -q -y -p "$BASE/env" --override-channels -c conda-forge \
    kubernetes-{server,node,client}=1.34.3 etcd=3.4.16 coredns=1.8.4 kustomize
  install_registry
  touch "$BASE/env/complete"
}

make_cert() { # NAME SUBJECT [SUBJECT_ALT_NAMES]
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "$2" \
    -CA pki/ca.crt -CAkey pki/ca.key -keyout "pki/$1.key" -out "pki/$1.crt" \
    -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth \
    ${3:+-addext "subjectAltName=$3"} 2>/dev/null
}

make_user() { # NAME SUBJECT [SUBJECT_ALT_NAMES]
  make_cert "$@"
  cat >"$1.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: $NAME
clusters: [{name: $NAME, cluster: {server: "https://127.0.0.1:$API_PORT", certificate-authority: $STATE/pki/ca.crt}}]
users: [{name: $1, user: {client-certificate: $STATE/pki/$1.crt, client-key: $STATE/pki/$1.key}}]
contexts: [{name: $NAME, context: {cluster: $NAME, user: $1}}]
END
}

write_config() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "/CN=$NAME-ca" \
    -addext keyUsage=critical,keyCertSign -keyout pki/ca.key -out pki/ca.crt 2>/dev/null
  openssl ecparam -name prime256v1 -genkey -noout -out pki/sa.key
  make_cert apiserver /CN=kube-apiserver \
    "IP:127.0.0.1,IP:$NODE_IP,IP:$API_SERVICE_IP,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.cluster.local"
  make_cert minio /CN=minio "IP:127.0.0.1,IP:$NODE_IP" # the cluster's CA plays a lab's private one
  mkdir -p minio/certs
  cp pki/minio.crt minio/certs/public.crt
  cp pki/minio.key minio/certs/private.key
  ln -s "$("$PYTHON" "$HERE/../programs.py" minio)" minio/minio
  make_user admin /O=system:masters/CN=admin
  make_user controller-manager /CN=system:kube-controller-manager
  make_user scheduler /CN=system:kube-scheduler
  make_user proxy /CN=system:kube-proxy
  make_user kubelet "/O=system:nodes/CN=system:node:$NAME" "IP:$NODE_IP"

  cat >containerd.toml <<END
version = 2
root = "$STATE/containerd"
state = "/run/containerd"          # on the node's private /run
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  restrict_oom_score_adj = true    # root has no CAP_SYS_RESOURCE here
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
    conf_dir = "$STATE/cni"
END
  cat >cni/10-bridge.conflist <<END
{"cniVersion": "1.0.0", "name": "$NAME", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$POD_CIDR"}]]}}]}
END
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {x509: {clientCAFile: $STATE/pki/ca.crt}}
tlsCertFile: $STATE/pki/kubelet.crt
tlsPrivateKeyFile: $STATE/pki/kubelet.key
cgroupDriver: cgroupfs
failCgroupV1: false
oomScoreAdj: 0
protectKernelDefaults: true        # refuse to start rather than write a sysctl
maxOpenFiles: $(ulimit -Hn)
evictionHard: {memory.available: "0%", nodefs.available: "0%", imagefs.available: "0%"}
imageGCHighThresholdPercent: 100   # a collected image could never be pulled again
imageGCLowThresholdPercent: 99
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
resolvConf: ""
END
  cat >Corefile <<END
.:53 {
  bind $NODE_IP
  errors
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $STATE/admin.kubeconfig $NAME
    pods insecure
  }
}
END
}

# One child of the caller's cgroup per hierarchy, so the caller's limits still bind the cluster.
make_cgroups() {
  local controller path dir
  while IFS=: read -r _ controller path; do
    controller=${controller#name=}
    dir=/sys/fs/cgroup/${controller:-unified}${path%/}/$NAME
    echo "$dir" >>cgroups
    mkdir -p "$dir"
    # By default the whole cluster would weigh as much as one busy process beside it.
    [[ ! -f $dir/cpu.shares ]] || echo 10240 >"$dir/cpu.shares"
    if [[ $controller == cpuset ]]; then
      cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"
      cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"
    fi
  done </proc/self/cgroup
}

# Runs as PID 1 of the node. When it dies, the kernel ends every process and mount in the node.
cmd_node() {
  [[ $$ == 1 ]] || { echo "internal command" >&2; exit 2; }
  cd "$STATE"
  hostname "$NAME"
  local dir controller setting
  for dir in /var/lib /var/log; do # kubelet, CNI and pod-log paths land under $STATE/node
    mkdir -p "node$dir"
    mount --bind "node$dir" "$dir"
  done
  mount -t sysfs sysfs /sys # shows this network namespace's devices
  mount -t tmpfs -o mode=755 tmpfs /run
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  for controller in $CONTROLLERS; do
    mount --mkdir -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
  done
  mount --mkdir -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/systemd
  mount --mkdir -t cgroup2 cgroup2 /sys/fs/cgroup/unified
  # The kubelet wants these machine-wide values. It reads stand-ins; the real ones stay as they are.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    mkdir -p "$(dirname "/run/sysctl/${setting%=*}")"
    echo "${setting#*=}" >"/run/sysctl/${setting%=*}"
    mount --bind -o ro "/run/sysctl/${setting%=*}" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /

  ip link set lo up
  ip link add cni0 address 02:00:0a:f4:00:01 type bridge
  ip addr add "$NODE_IP/24" dev cni0
  ip link set cni0 up
  ip route add "$SERVICE_CIDR" dev cni0 # there is no default route
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1 # both per namespace

  start() { "$@" >>"log/${1##*/}.log" 2>&1 & }
  keep_running() { while :; do "$@" || sleep 1; done >"log/$1.log" 2>&1 & }
  start containerd --config containerd.toml
  start etcd --data-dir etcd --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 --listen-peer-urls http://127.0.0.1:2380
  keep_running kube-apiserver --etcd-servers=http://127.0.0.1:2379 --secure-port="$API_PORT" \
    --advertise-address="$NODE_IP" --service-cluster-ip-range="$SERVICE_CIDR" \
    --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction \
    --client-ca-file=pki/ca.crt --tls-cert-file=pki/apiserver.crt --tls-private-key-file=pki/apiserver.key \
    --service-account-issuer=https://kubernetes.default.svc.cluster.local \
    --service-account-key-file=pki/sa.key --service-account-signing-key-file=pki/sa.key \
    --kubelet-client-certificate=pki/admin.crt --kubelet-client-key=pki/admin.key \
    --kubelet-certificate-authority=pki/ca.crt --kubelet-preferred-address-types=InternalIP
  start "$PYTHON" "$HERE/emulator.py" "$NODE_IP" "$GCS_NODE_PORT"
  start socat UNIX-LISTEN:gcs.sock,fork,backlog=128 "TCP:$NODE_IP:$GCS_NODE_PORT"
  MINIO_ROOT_USER=$S3_USER MINIO_ROOT_PASSWORD=$S3_PASSWORD MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CI_CD=on \
    start minio/minio server --quiet --address "$NODE_IP:$S3_NODE_PORT" --certs-dir minio/certs minio/data
  start socat UNIX-LISTEN:s3.sock,fork,backlog=128 "TCP:$NODE_IP:$S3_NODE_PORT,nodelay"
  start socat UNIX-LISTEN:api.sock,fork,backlog=128 "TCP:127.0.0.1:$API_PORT,nodelay"
  wait_for "API server ready" kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig=controller-manager.kubeconfig --leader-elect=false \
    --secure-port=0 --use-service-account-credentials --root-ca-file=pki/ca.crt \
    --service-account-private-key-file=pki/sa.key --flex-volume-plugin-dir="$STATE/volumeplugins"
  start kube-scheduler --kubeconfig=scheduler.kubeconfig --leader-elect=false --secure-port=0
  start kubelet --config=kubelet.yaml --kubeconfig=kubelet.kubeconfig --node-ip="$NODE_IP" \
    --volume-plugin-dir="$STATE/volumeplugins"
  start kube-proxy --kubeconfig=proxy.kubeconfig --proxy-mode=iptables --cluster-cidr="$POD_CIDR" \
    --oom-score-adj=0 --conntrack-max-per-core=0
  start coredns -conf Corefile
  wait
}

cmd_exec() {
  local pid
  pid=$(live_pid node) || fail "the cluster $NAME is not up"
  nsenter --target "$pid" --mount --net --pid --uts --ipc --wd="$STATE" "$@"
}

cmd_restart-api() { cmd_exec sh -c 'kill -KILL "$(pidof kube-apiserver)"'; }

# Only the layers that the node lacks are sent, so loading after a source edit is quick.
cmd_load() {
  cmd_exec ctr -n k8s.io content ls -q >"$STATE/blobs"
  "$PYTHON" "$HERE/missing_blobs.py" "$BASE/oci" <"$STATE/blobs" | tar -C "$BASE/oci" -c -T - |
    cmd_exec ctr -n k8s.io images import - >/dev/null
  say "images loaded"
}
load_locked() { flock --close "$BASE/build/lock" "$SELF" load; }

cmd_refresh() {
  "$HERE/images.sh" "$@"
  load_locked
}

cmd_env() {
  [[ -n $API_PORT ]] || fail "the cluster $NAME is not up"
  printf 'export %s=%q\n' CLUSTER_NAME "$NAME" SEEDPOD_E2E_KUBECONFIG "$KUBECONFIG" SEEDPOD_E2E_NODE "$SELF" \
    SEEDPOD_E2E_GCS "http://127.0.0.1:$GCS_PORT" SEEDPOD_E2E_POD_GCS "http://$NODE_IP:$GCS_NODE_PORT" \
    SEEDPOD_E2E_S3 "https://127.0.0.1:$S3_PORT" SEEDPOD_E2E_POD_S3 "https://$NODE_IP:$S3_NODE_PORT" \
    SEEDPOD_E2E_S3_CA "$STATE/pki/ca.crt"
  printf 'export PATH=%q:"$PATH"\n' "$BASE/env/bin"
}

# Everything that up starts runs in the cluster's cgroups, which is how down finds it.
detach() { # LOG COMMAND..
  local dir
  (
    while read -r dir; do echo "$BASHPID" >"$dir/cgroup.procs"; done <cgroups
    exec setsid "${@:2}"
  ) </dev/null >>"log/$1.log" 2>&1 &
}

relay() { detach relay socat "TCP-LISTEN:$1,bind=127.0.0.1,reuseaddr,fork,backlog=128,nodelay" "UNIX-CONNECT:$2"; }

cmd_up() {
  check_machine
  [[ ! -e $STATE ]] || fail "$STATE exists: run '$0 down' first"
  [[ -f $BASE/oci/index.json ]] || fail "run $HERE/images.sh first"
  mkdir -p "$STATE"/{pki,log,cni}
  cd "$STATE"
  "$PYTHON" -c 'import socket; print(*[s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in "abc"]])' >ports
  read -r API_PORT GCS_PORT S3_PORT <ports
  write_config
  make_cgroups
  relay "$API_PORT" api.sock
  relay "$GCS_PORT" gcs.sock
  relay "$S3_PORT" s3.sock
  detach node env -i PATH="$PATH" HOME="$STATE" CLUSTER_HOME="$BASE" CLUSTER_NAME="$NAME" CLUSTER_PYTHON="$PYTHON" \
    unshare --net --mount --pid --uts --ipc --cgroup --mount-proc --kill-child bash "$SELF" node
  local launcher=$!
  wait_for "node started" test -S api.sock
  remember node "$(pgrep -P "$launcher")"
  wait_for "containerd ready" cmd_exec ctr version
  load_locked
  wait_for "API server ready" kubectl get --raw /readyz
  wait_for "controllers running" kubectl get serviceaccount/default configmap/kube-root-ca.crt
  schedulable() { [[ $(kubectl get node "$NAME" -o 'jsonpath={.spec.taints}{.status.conditions[?(@.type=="Ready")].status}') == True ]]; }
  wait_for "node ready" schedulable
}

remove_cgroup() { # DIR
  find "$1" -name cgroup.procs -exec cat {} + | xargs -r kill -KILL || true
  find "$1" -depth -type d -delete
}

cmd_down() {
  [[ -d $STATE ]] || return 0
  local dir
  if [[ -f $STATE/cgroups ]]; then
    while read -r dir; do
      [[ ! -d $dir ]] || wait_for "removed $dir" remove_cgroup "$dir" 2>/dev/null || fail "cannot remove $dir"
    done <"$STATE/cgroups"
  fi
  rm -rf --one-file-system "$STATE"
  say "down"
}

case ${1:-} in
  install | up | env | refresh | load | exec | restart-api | down | node) "cmd_$1" "${@:2}" ;;
  *) sed -n '2,13s/^# \?//p' "$SELF" >&2; exit 2 ;;
esac
