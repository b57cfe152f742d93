# What `make demo` runs: how far ahead should an arm look as it learns to touch a ball?
apiVersion: seedpod.dev/v1alpha1
kind: Study
metadata:
  name: demo
spec:
  output: runs/demo
  train:
    task: examples.reach:Reach
    steps: 50k
    evaluation: {objective: touched}    # the share of the balls that it reaches
  seeds: 5
  search:
    parameters:
      ppo.discount: [0.8, 0.995]
  render: {checkpoint: best}
