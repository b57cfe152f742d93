# No bucket: results go to a PersistentVolumeClaim named `studies` in the same namespace, which you create first.
# On more than one node, the claim must be ReadWriteMany. Read it with: seedpod report pvc://studies/pendulum
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: volume
spec:
  output: pvc://studies/pendulum
  train:
    task: pendulum
  seeds: 3
  pods: {cpu: 1, memory: 2Gi}
  render: {checkpoint: best}
