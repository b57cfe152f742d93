train:
  task: examples.quadruped:Quadruped
  steps: 750k
  environment: {count: 32}
  network: {policyLayers: [128, 64], valueLayers: [128, 64], activation: relu, initialLogStd: -0.9}
  ppo: {rolloutSteps: 32, minibatchSize: 256, epochs: 4, learningRate: 6e-4, discount: 0.92, gaeLambda: 0.8}
  evaluation: {episodes: 5}
