# Four learning rates on five seeds each. The winner trains again on fresh seeds, since the best of many is partly luck.
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: learning-rate
spec:
  output: gs://my-bucket/studies/learning-rate
  train:
    task: hopper
    steps: 1000000
  seeds: 5
  search:
    method: grid
    parameters:
      ppo.learningRate: [0.0001, 0.0003, 0.001, 0.003]
  confirm: {top: 1, seeds: 5}
  parallelism: 10
  pods: {cpu: 2, memory: 3Gi}
