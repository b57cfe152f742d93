# One long run that four pods share. Each steps 16 of the 64 environments, and the first learns from them all.
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: many-pods
spec:
  output: gs://my-bucket/studies/many-pods
  train:
    task: humanoid
    steps: 20000000
    environment: {count: 64}
    ppo: {minibatchSize: 2048}
  pods: {count: 4, sharing: experience, cpu: 4, memory: 4Gi}
  render: {checkpoint: best, every: 5000000}
