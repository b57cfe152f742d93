train:
  task: examples.quadruped:Quadruped
  steps: 1500k
  environment: {count: 64}
  network: {policyLayers: [128, 64], valueLayers: [128, 64], initialLogStd: -0.9}
  ppo: {rolloutSteps: 32, minibatchSize: 512, epochs: 4, learningRate: 1e-3, discount: 0.97}
  evaluation: {episodes: 5}
