# 27 random configurations. A third of them go on at 200,000 steps, and a third of those at 600,000.
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: halving
spec:
  output: gs://my-bucket/studies/halving
  train:
    task: ant
    steps: 1800000
  seeds: 2
  search:
    method: random
    configurations: 27
    parameters:
      ppo.learningRate: {min: 0.00003, max: 0.003, scale: log}
      ppo.gaeLambda: {min: 0.8, max: 0.98}
      ppo.epochs: [3, 5, 10]
    halving: {graceSteps: 200000, factor: 3}
  parallelism: 16
  pods: {cpu: 2, memory: 3Gi}
