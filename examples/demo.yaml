# What `make demo` runs: does a hopping robot learn better with the larger learning rate?
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: demo
spec:
  output: runs/demo
  train:
    task: hopper
    steps: 200k
    ppo:  # plain PPO, since the preset explores for longer than this demo lasts
      minibatchSize: 512
      clipRange: 0.2
      discount: 0.99
      horizonGrowth: 1
      gaeLambda: 0.9
      entropyWeight: 0
      noiseDecay: 1
      boundWeight: 0
    evaluation: {episodes: 5}
  seeds: 2
  search:
    parameters:
      ppo.learningRate: [1e-5, 5e-4]
  render: {checkpoint: best}
