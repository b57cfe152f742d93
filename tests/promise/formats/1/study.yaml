apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata: {name: swing}
spec:
  train:
    task: pendulum
    steps: 64
    workers: 0
    environment: {count: 2, maxEpisodeSteps: 20}
    network: {policyLayers: [4], valueLayers: [4]}
    ppo: {rolloutSteps: 16, minibatchSize: 16, epochs: 1}
    evaluation: {every: 32, episodes: 2}
  parallelism: 1
  search:
    parameters: {ppo.learningRate: [1e-3, 1e-2]}
    halving: {graceSteps: 32, factor: 2}
