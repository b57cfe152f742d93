train:
  task: examples.quadruped:Quadruped
  steps: 1M
  environment: {count: 32}
  network: {policyLayers: [128, 64], valueLayers: [128, 64], activation: relu, initialLogStd: -0.9}
  ppo:
    rolloutSteps: 32
    minibatchSize: 256
    epochs: 4
    learningRate: 6e-4
    gaeLambda: 0.8
    discount: 0.92       # a short horizon finds the gait sooner,
    horizonGrowth: 5     # and a longer one then makes a fall costly
    entropyWeight: 0
    boundWeight: 0
    noiseDecay: 1
    overlap: false
  evaluation: {episodes: 5}
