# The Kuka grasp on four seeds, with a video of each and live curves.
#   seedpod run kuka.yaml --out studies/kuka    on this machine
#   seedpod submit kuka.yaml --wait             on a cluster, once `output` names your bucket
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: kuka
spec:
  output: gs://my-bucket/studies/kuka
  train:
    task: kuka
  seeds: 4
  parallelism: 4
  pods: {cpu: 2, memory: 3Gi}
  render: {checkpoint: best}
  tensorboard: true
