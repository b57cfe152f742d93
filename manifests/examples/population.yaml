# Population-based training: every 250,000 steps, the weakest quarter is replaced by changed copies of the best.
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: population
spec:
  output: gs://my-bucket/studies/population
  train:
    task: walker2d
    steps: 2000000
    ppo: {schedule: constant}  # the population finds its own schedule
  search:
    method: random
    configurations: 8
    parameters:
      ppo.learningRate: {min: 0.00003, max: 0.001, scale: log}
      ppo.clipRange: {min: 0.1, max: 0.4}
    population: {intervalSteps: 250000, fraction: 0.25}
  parallelism: 8
  pods: {cpu: 2, memory: 3Gi}
