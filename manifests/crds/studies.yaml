# Generated from the pydantic models by `python -m seedpod_operator.crds manifests/crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: studies.seedpod.dev
spec:
  group: seedpod.dev
  names:
    kind: Study
    plural: studies
    singular: study
    categories:
    - seedpod
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Task
      type: string
      jsonPath: .spec.train.task
    - name: Ended
      type: string
      jsonPath: .status.progress
    - name: Running
      type: integer
      jsonPath: .status.counts.running
    - name: Failed
      type: integer
      jsonPath: .status.counts.failed
    - name: Best
      type: number
      jsonPath: .status.best.score
    - name: Output
      type: string
      jsonPath: .spec.output
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Trains PPO over seeds and settings, and stores the results.
        type: object
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            type: object
            required:
            - output
            - train
            properties:
              output:
                type: string
                minLength: 1
                maxLength: 1024
                description: 'Where results go: a folder, `gs://bucket/prefix`, `s3://bucket/prefix` or, in a cluster,
                  `pvc://claim/path`.'
                x-kubernetes-validations:
                - rule: self.startsWith('gs://') || self.startsWith('s3://') || self.startsWith('pvc://')
                  message: A study on a cluster needs gs://BUCKET/PREFIX, s3://BUCKET/PREFIX or pvc://CLAIM/PATH.
              train:
                type: object
                required:
                - task
                properties:
                  task:
                    type: string
                    minLength: 1
                    maxLength: 256
                    description: A preset, a Gymnasium id, `module:Callable` or `module:EnvId`.
                  steps:
                    type: integer
                    minimum: 0
                    maximum: 1000000000000
                    description: 'Environment steps to train for, rounded up to a whole rollout. With `demonstrations`,
                      0 is cloning alone. Default: 1000000.'
                    x-kubernetes-validations:
                    - rule: self >= oldSelf
                      message: train.steps can only grow.
                  seed:
                    type: integer
                    minimum: 0
                    maximum: 2147483648
                    exclusiveMaximum: true
                    description: 'The random seed. A study sets it for each run. Default: 0.'
                  algorithm:
                    type: string
                    maxLength: 256
                    description: '`ppo`, `sac`, or `module:Class` for your own. Default: ppo.'
                  algorithmArgs:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    description: Keyword arguments of your own algorithm, passed as written.
                  environment:
                    type: object
                    properties:
                      count:
                        type: integer
                        minimum: 1
                        maximum: 65536
                        description: 'Environments in all, over every process and pod. Default: 32.'
                      args:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Keyword arguments of the environment, passed as written.
                      wrappers:
                        type: array
                        items:
                          type: object
                          required: &id001
                          - name
                          properties:
                            name:
                              type: string
                              minLength: 1
                              description: '`module:Callable`.'
                            args:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Keyword arguments, passed as written.
                          description: A callable of the user's, and its keyword arguments.
                        description: Wrappers, innermost first. Each is called with the environment and its `args`.
                      maxEpisodeSteps:
                        type: integer
                        minimum: 1
                        description: The time limit of an episode. By default, the task's own.
                      frameStack:
                        type: integer
                        minimum: 1
                        maximum: 64
                        description: 'How many of the latest observations the networks see. Default: 1.'
                      valueOnly:
                        type: array
                        items:
                          type: string
                        description: Keys of a Dict observation that only the value network sees. Nested keys are
                          joined with dots.
                      policies:
                        type: object
                        additionalProperties:
                          type: string
                        description: Agent names or patterns such as `red_*`, each to the name of a policy. By default
                          all agents share one.
                      timeoutSeconds:
                        type: number
                        minimum: 1
                        description: 'How long an environment may take to be made, reset or stepped before it counts
                          as hung. Default: 120.'
                      infoMetrics:
                        type: array
                        items:
                          type: string
                        description: 'Numbers in `info` to sum up over each episode: `KEY/sum`, `KEY/mean`, `KEY/max`
                          or `KEY/min`.'
                    description: How the task's environments are made.
                  network:
                    type: object
                    properties:
                      policyLayers:
                        type: array
                        minItems: 1
                        maxItems: 16
                        items:
                          type: integer
                          minimum: 1
                          maximum: 16384
                        description: Hidden layer sizes of the policy. By default they follow the task's dimensions.
                      valueLayers:
                        type: array
                        minItems: 1
                        maxItems: 16
                        items:
                          type: integer
                          minimum: 1
                          maximum: 16384
                        description: Hidden layer sizes of the value network. By default they follow the task's
                          dimensions.
                      activation:
                        type: string
                        enum:
                        - tanh
                        - relu
                        description: The activation of the hidden layers. By default tanh in the policy, and normalised
                          ReLU in the value network.
                      memory:
                        type: string
                        enum:
                        - none
                        - lstm
                        - gru
                        description: 'A recurrent layer in each network. Default: none.'
                      memorySize:
                        type: integer
                        minimum: 1
                        maximum: 16384
                        description: 'Units of the recurrent layer. Default: 64.'
                      noise:
                        type: string
                        enum:
                        - gaussian
                        - stateDependent
                        description: 'Exploration for Box actions: independent at each step, or state-dependent
                          (gSDE). Default: gaussian.'
                      initialLogStd:
                        type: number
                        minimum: -10
                        maximum: 3
                        description: The logarithm of the initial noise. By default it follows the kind of noise
                          and the number of actions.
                      noiseInterval:
                        type: integer
                        minimum: 1
                        description: 'Steps between draws of state-dependent noise. Default: 4.'
                      tanhMean:
                        type: boolean
                        description: 'Squash the mean of Box actions with tanh. Default: false.'
                      normalizeObservations:
                        type: boolean
                        description: 'Standardise observations with running statistics, and clip them at 5. PPO
                          takes the background out of images. Default: true.'
                      custom:
                        type: object
                        required: *id001
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: '`module:Callable`.'
                          args:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            description: Keyword arguments, passed as written.
                        description: 'Your own encoder: a function `(observation_space, **args)` that returns a
                          Keras model. The layers follow it.'
                    description: The policy and value networks, which share no weights.
                  ppo:
                    type: object
                    properties:
                      objective:
                        type: string
                        enum:
                        - clip
                        - kl
                        description: 'Clip the probability ratio, or use TensorFlow Agents'' adaptive KL penalty.
                          Default: clip.'
                      rolloutSteps:
                        type: integer
                        minimum: 1
                        maximum: 1000000
                        description: Steps of each environment between updates. By default 64, or 128 with up to
                          16 environments.
                      epochs:
                        type: integer
                        minimum: 1
                        maximum: 1000
                        description: 'Passes over each rollout. Default: 10.'
                      minibatchSize:
                        type: integer
                        minimum: 2
                        description: 'Samples per gradient step. A rollout is cut into equal minibatches of about
                          this size. Default: 256.'
                      sequenceLength:
                        type: integer
                        minimum: 1
                        maximum: 1024
                        description: 'With memory, the steps that a gradient flows back through. It must divide
                          `rolloutSteps`. Default: 32.'
                      learningRate:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: Adam's initial step size. By default the policy's adapts, so that each update
                          changes it by a steady amount.
                      schedule:
                        type: string
                        enum:
                        - linear
                        - cosine
                        - constant
                        description: 'How the learning rate falls to zero over the run''s `steps`. Default: linear.'
                      discount:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: Gamma. By default it rises from 0.99 to 0.996 over the run.
                      horizonGrowth:
                        type: number
                        minimum: 1
                        maximum: 1000
                        description: 'The horizon, 1 / (1 - `discount`), grows by this factor over the run''s `steps`.
                          Default: 1.0.'
                      gaeLambda:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: Lambda of generalised advantage estimation. By default 0.95, and less with
                          more than two continuous actions.
                      clipRange:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'How far the probability ratio may move from 1 under the `clip` objective.
                          Default: 0.2.'
                      entropyWeight:
                        type: number
                        minimum: 0
                        description: The weight of the entropy bonus. By default 0.01, less with over three continuous
                          actions, and 0 with none.
                      boundWeight:
                        type: number
                        minimum: 0
                        description: 'The weight of a penalty on Box actions whose mean is beyond their bounds,
                          where noise cannot change them. Default: 0.05.'
                      noiseDecay:
                        type: number
                        minimum: 1
                        maximum: 1000
                        description: 'The noise of Box actions shrinks by this factor over the run''s `steps`, besides
                          what the gradient does to it. Default: 2.0.'
                      maxGradientNorm:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'Each network''s gradient is scaled down to this norm. Default: 0.5.'
                      scaleReturns:
                        type: boolean
                        description: 'Divide rewards by the running spread of the discounted return. Default: true.'
                      rewardLimit:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: Learn from rewards clipped to this size, so that a huge bonus does not drown
                          the rest. Scores are not clipped.
                      rewardOffset:
                        type: number
                        description: 'Added to each reward for learning only, after `rewardLimit`. It can keep an
                          early ending from paying. Default: 0.0.'
                      klTarget:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'The KL divergence per update that the `kl` objective aims for. Default: 0.01.'
                      klInitialPenalty:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'The first weight of the KL penalty. Default: 1.0.'
                      klCutoffFactor:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'The cut-off starts at this multiple of `klTarget`. Default: 2.0.'
                      klCutoffWeight:
                        type: number
                        minimum: 0
                        description: 'The weight of the squared divergence beyond the cut-off. Default: 1000.0.'
                      overlap:
                        type: boolean
                        description: 'Collect the next rollout during the update, so that simulators never wait.
                          The data is then one update old. Default: true.'
                    description: 'The settings of `algorithm: ppo`.'
                  sac:
                    type: object
                    properties:
                      learningRate:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'Adam''s initial step size, for the policy, the critics and the temperature.
                          Default: 0.001.'
                      discount:
                        type: number
                        minimum: 0
                        maximum: 1
                        exclusiveMaximum: true
                        description: Gamma. By default it rises from 0.98 to 0.995 over the run.
                      batchSize:
                        type: integer
                        minimum: 1
                        maximum: 1000000
                        description: 'Transitions in each gradient step. Default: 256.'
                      updatesPerStep:
                        type: number
                        maximum: 100
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'Gradient steps of the critics for each environment step. The policy takes
                          one for every two of these. Default: 0.25.'
                      bufferSize:
                        type: integer
                        minimum: 1
                        maximum: 1000000000000
                        description: 'How many of the latest observations each policy''s replay buffer keeps. Default:
                          1000000.'
                      warmupSteps:
                        type: integer
                        minimum: 0
                        description: 'Observations that the replay buffer must hold before the first gradient step.
                          Default: 5000.'
                      hindsight:
                        x-kubernetes-preserve-unknown-fields: true
                        description: 'Also learn from episodes as if they had aimed at a goal that they reached.
                          `auto`: if the task has goals. Default: auto.'
                    description: 'The settings of `algorithm: sac`.'
                  evaluation:
                    type: object
                    properties:
                      every:
                        type: integer
                        minimum: 1
                        description: Steps between evaluations. By default a tenth of `steps`.
                      episodes:
                        type: integer
                        minimum: 1
                        maximum: 100000
                        description: 'Episodes in each evaluation. Default: 10.'
                      objective:
                        type: string
                        minLength: 1
                        description: 'What is scored: `return`, `length`, a number in the `info` of an episode''s
                          last step, or such as `KEY/sum`. Default: return.'
                      goal:
                        type: string
                        enum:
                        - maximize
                        - minimize
                        description: 'Whether a higher or a lower score is better. Default: maximize.'
                      args:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        description: Environment arguments that replace those of training during evaluation.
                      wrappers:
                        type: array
                        items:
                          type: object
                          required: *id001
                          properties:
                            name:
                              type: string
                              minLength: 1
                              description: '`module:Callable`.'
                            args:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Keyword arguments, passed as written.
                          description: A callable of the user's, and its keyword arguments.
                        description: 'Wrappers that replace all those of training during evaluation: `[]` is none.
                          By default, the same.'
                      opponent:
                        type: string
                        maxLength: 256
                        description: 'Who plays the other sides of a turn-based game: `random` legal moves, `self`,
                          or `module:Callable`. Default: random.'
                    description: Deterministic episodes on fixed seeds, which give the score.
                  checkpoints:
                    type: object
                    properties:
                      every:
                        type: integer
                        minimum: 1
                        description: Steps between checkpoints.
                      everySeconds:
                        type: number
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'The longest time between checkpoints. Default: 60.'
                      keep:
                        type: integer
                        minimum: 2
                        description: 'How many of the newest are kept, besides the best and each segment''s last.
                          Default: 3.'
                    description: When checkpoints are saved. One is also saved at each evaluation and at every stop.
                  logging:
                    type: object
                    properties:
                      histograms:
                        type: boolean
                        description: 'Log histograms of weights and gradients at each evaluation. Default: false.'
                      writers:
                        type: array
                        items:
                          type: object
                          required: *id001
                          properties:
                            name:
                              type: string
                              minLength: 1
                              description: '`module:Callable`.'
                            args:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              description: Keyword arguments, passed as written.
                          description: A callable of the user's, and its keyword arguments.
                        description: 'More statistics writers: `wandb`, or your own `module:Callable`.'
                    description: What is logged besides the usual metrics.
                  initFrom:
                    type: object
                    required:
                    - run
                    properties:
                      run:
                        type: string
                        minLength: 1
                        description: The parent's folder or URL. If that is a study's, seed k starts from seed k
                          of its best configuration.
                      checkpoint:
                        x-kubernetes-int-or-string: true
                        pattern: ^(latest|best)$
                        description: '`latest`, `best` or a step. Default: latest.'
                      keep:
                        type: string
                        enum:
                        - weights
                        - everything
                        description: '`weights` takes the networks and the normaliser. `everything` also takes the
                          optimiser and the step. Default: weights.'
                      inherit:
                        type: boolean
                        description: 'Take the parent''s settings in place of the preset''s and the defaults. Those
                          given here still win. Default: false.'
                    description: The checkpoint that a new run starts from.
                  demonstrations:
                    type: object
                    required:
                    - data
                    properties:
                      data:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: 'A Minari dataset: its folder, or its id. `seedpod submit` adds `@sha256:HASH`,
                          and sends its files.'
                    description: Recorded episodes to learn from. The run starts by cloning them, and SAC keeps
                      learning from them.
                  workers:
                    type: integer
                    minimum: 0
                    maximum: 1024
                    description: Simulator processes in each pod. By default the CPU quota. 0 runs the environments
                      in the learner's process.
                  device:
                    type: string
                    enum:
                    - cpu
                    - gpu
                    description: 'Where the learner runs. A GPU that is not found is an error. Default: cpu.'
                description: The settings that all runs share.
              seeds:
                x-kubernetes-preserve-unknown-fields: true
                description: 'The seeds of each configuration: a count, which starts from 0, or a list. Default:
                  1.'
              search:
                type: object
                required:
                - parameters
                properties:
                  method:
                    type: string
                    enum:
                    - grid
                    - random
                    - tpe
                    description: 'How configurations are chosen: every combination, at random, or by Optuna''s TPE
                      from the scores so far. Default: grid.'
                  parameters:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    description: 'Dotted keys of the `train` block, each with a list of values or a range: `min`,
                      `max`, `scale`, `points`.'
                  configurations:
                    type: integer
                    minimum: 1
                    description: How many configurations `random` and `tpe` try.
                  seed:
                    type: integer
                    minimum: 0
                    maximum: 2147483648
                    exclusiveMaximum: true
                    description: 'The seed of the search''s own choices. Default: 0.'
                  halving:
                    type: object
                    required:
                    - graceSteps
                    properties:
                      graceSteps:
                        type: integer
                        minimum: 1
                        description: Steps that every configuration gets. This is the first rung.
                      factor:
                        type: integer
                        minimum: 2
                        maximum: 16
                        description: 'One configuration in this many passes a rung, and the next rung is this many
                          times further. Default: 3.'
                    description: Stop weak configurations early.
                  population:
                    type: object
                    required:
                    - intervalSteps
                    properties:
                      intervalSteps:
                        type: integer
                        minimum: 1
                        description: Steps between rounds of replacement.
                      fraction:
                        type: number
                        maximum: 0.5
                        minimum: 0
                        exclusiveMinimum: true
                        description: 'The share that is replaced in each round, and the share at the top that is
                          copied. Default: 0.25.'
                      resample:
                        type: number
                        minimum: 0
                        maximum: 1
                        description: 'The chance that a copy draws a setting afresh, where it would otherwise move
                          it a little. Default: 0.2.'
                    description: Replace weak configurations with changed copies of strong ones.
                description: The configurations to compare. Leave it out for plain replicas.
              confirm:
                type: object
                properties:
                  top:
                    type: integer
                    minimum: 1
                    maximum: 100
                    description: 'How many configurations, for each task. Default: 1.'
                  seeds:
                    type: integer
                    minimum: 1
                    maximum: 2000
                    description: 'Fresh seeds for each. Default: 5.'
                description: Train the best configurations again on fresh seeds.
              parallelism:
                type: integer
                minimum: 1
                description: The most jobs at a time. By default 16 on a cluster. On one machine, at most one for
                  each core.
              retries:
                type: object
                properties:
                  failures:
                    type: integer
                    minimum: 0
                    maximum: 100
                    description: 'Retries after the program''s own failures. Evictions and other disruptions do
                      not count. Default: 3.'
                  backoffSeconds:
                    type: number
                    minimum: 0
                    maximum: 300
                    description: 'The wait before the first retry. It doubles with each failure, up to five minutes.
                      Default: 10.'
                description: How often a run is tried again.
              pods:
                type: object
                properties:
                  count:
                    type: integer
                    minimum: 1
                    maximum: 256
                    description: 'Pods that share one run. Default: 1.'
                  sharing:
                    type: string
                    enum:
                    - experience
                    - gradients
                    description: 'With several pods: gather their experience on the chief, or add up their gradients.
                      Default: experience.'
                  runsPerPod:
                    type: integer
                    minimum: 1
                    maximum: 16
                    description: 'Runs that one pod trains, one after another, so that short ones share its start.
                      `parallelism` counts pods. Default: 1.'
                  backend:
                    type: string
                    enum:
                    - tfjob
                    - job
                    - jobset
                    description: The kind of workload. By default a JobSet where the cluster has that resource,
                      else an Indexed Job.
                  image:
                    type: string
                    pattern: ^\S+$
                    maxLength: 512
                    description: The trainer image. By default, the operator's setting.
                  imagePullPolicy:
                    type: string
                    enum:
                    - Always
                    - IfNotPresent
                    - Never
                    description: When the image is pulled. By default, as Kubernetes decides.
                  imagePullSecrets:
                    type: array
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      maxLength: 253
                    description: Names of Secrets that hold registry credentials.
                  cpu:
                    x-kubernetes-int-or-string: true
                    pattern: ^([0-9]{1,18}(?:\.[0-9]{1,9})?)(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                    description: 'Cores requested for each pod. The trainer sizes its processes by this. Default:
                      1.'
                  cpuLimit:
                    x-kubernetes-int-or-string: true
                    pattern: ^([0-9]{1,18}(?:\.[0-9]{1,9})?)(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                    description: A hard limit on cores, for namespaces whose quota needs one.
                  memory:
                    x-kubernetes-int-or-string: true
                    pattern: ^([0-9]{1,18}(?:\.[0-9]{1,9})?)(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                    description: 'Memory of each pod, as both request and limit. Default: 2Gi.'
                  ephemeralStorage:
                    x-kubernetes-int-or-string: true
                    pattern: ^([0-9]{1,18}(?:\.[0-9]{1,9})?)(m|k|M|G|T|Ki|Mi|Gi|Ti)?$
                    description: Disk of each pod for `/tmp`, scratch volumes and its log, as both request and limit.
                      By default the cluster's.
                  gpu:
                    type: integer
                    minimum: 0
                    maximum: 64
                    description: 'GPUs for each training pod. Set `train.device: gpu` too. seedpod itself uses only
                      the first. Default: 0.'
                  gpuResource:
                    type: string
                    minLength: 1
                    description: 'The name of the GPU resource. Default: nvidia.com/gpu.'
                  nodeSelector:
                    type: object
                    additionalProperties:
                      type: string
                    description: Labels that a node must have.
                  tolerations:
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                          description: 'The taint''s key. Leave it out, with `operator: Exists`, to accept every
                            taint.'
                        operator:
                          type: string
                          enum:
                          - Equal
                          - Exists
                          description: 'Whether the taint''s value must match. Default: Equal.'
                        value:
                          type: string
                          description: The taint's value.
                        effect:
                          type: string
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          description: The taint's effect. By default, any.
                        tolerationSeconds:
                          type: integer
                          description: How long the pod stays on a node with a `NoExecute` taint.
                      description: A taint of nodes that the pods accept, as in a pod's spec.
                    description: Taints that the pods accept.
                  priorityClassName:
                    type: string
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    maxLength: 253
                    description: The pods' PriorityClass.
                  env:
                    type: object
                    additionalProperties:
                      type: string
                    description: 'Environment variables, passed as written: `$(NAME)` is not expanded.'
                  envSecrets:
                    type: array
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      maxLength: 253
                    description: Names of Secrets whose keys become environment variables.
                  volumes:
                    type: array
                    items:
                      type: object
                      required:
                      - mountPath
                      properties:
                        mountPath:
                          type: string
                          pattern: ^/[^:]+$
                          maxLength: 1024
                          description: Where it appears.
                        claim:
                          type: string
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          maxLength: 253
                          description: The name of a PersistentVolumeClaim.
                        configMap:
                          type: string
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          maxLength: 253
                          description: The name of a ConfigMap.
                        secret:
                          type: string
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          maxLength: 253
                          description: The name of a Secret.
                        subPath:
                          type: string
                          description: Mount only this path of the volume.
                        readOnly:
                          type: boolean
                          description: 'Forbid writing. Default: false.'
                      description: A folder in the pods, from at most one of `claim`, `configMap` and `secret`.
                        With none, it is empty scratch.
                    description: More folders. The claim of a `pvc://` output is mounted without being listed here.
                  labels:
                    type: object
                    additionalProperties:
                      type: string
                    description: Labels of the workloads and their pods, such as `kueue.x-k8s.io/queue-name`.
                  annotations:
                    type: object
                    additionalProperties:
                      type: string
                    description: Annotations of the workloads and their pods.
                  serviceAccountName:
                    type: string
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    maxLength: 253
                    description: The pods' service account, for Workload Identity. Its API token is never mounted.
                  credentialsSecret:
                    type: string
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    maxLength: 253
                    description: The name of a Secret that holds a Google service account's key.
                  credentialsKey:
                    type: string
                    pattern: ^[-._a-zA-Z0-9]+$
                    description: 'The key''s entry in `credentialsSecret`. Default: key.json.'
                  runAsUser:
                    type: integer
                    minimum: 1
                    maximum: 2147483648
                    exclusiveMaximum: true
                    description: The user and group id of the pods and their volumes. By default, the operator's
                      setting.
                  startDeadlineSeconds:
                    type: integer
                    minimum: 1
                    description: 'How long a pod may wait to start before its run fails. Time in a Kueue queue does
                      not count. Default: 1800.'
                  stallSeconds:
                    type: integer
                    minimum: 10
                    description: 'How long a pod may make no progress before it is restarted. Default: 600.'
                  graceSeconds:
                    type: integer
                    minimum: 1
                    maximum: 3600
                    description: 'How long a pod has to save its checkpoint after SIGTERM. Default: 60.'
                description: On a cluster, the pods of each run.
              render:
                type: object
                properties:
                  checkpoint:
                    x-kubernetes-int-or-string: true
                    pattern: ^(latest|best)$
                    description: '`latest`, `best` or a step. Default: best.'
                  episodes:
                    type: integer
                    minimum: 1
                    maximum: 100
                    description: 'Episodes in each video. Default: 1.'
                  every:
                    type: integer
                    minimum: 1
                    description: Also make a video each time a run has trained this many more steps.
                description: Make a video of each run that trains to the end.
              code:
                type: object
                required:
                - digest
                properties:
                  digest:
                    type: string
                    pattern: ^[0-9a-f]{64}$
                    description: The SHA-256 of the archive.
                  requirements:
                    type: array
                    items:
                      type: string
                    description: Extra pip requirements.
                description: The user's code, as `seedpod submit` stored it.
              redo:
                type: object
                additionalProperties:
                  type: string
                  minLength: 1
                  maxLength: 256
                description: Runs to train again from their start, each with the reason. A run is redone once for
                  each new reason.
              tensorboard:
                type: boolean
                description: 'On a cluster, serve the study''s curves from a Deployment. Default: false.'
              suspend:
                type: boolean
                description: 'Stop every run at a checkpoint until this is false again. Default: false.'
            description: Runs over seeds and settings.
            x-kubernetes-validations:
            - rule: 'has(self.output) ? has(oldSelf.output) && self.output == oldSelf.output : !(has(oldSelf.output))'
              message: Changing output would leave results behind. Start a new study.
            - rule: has(self.search) || !has(oldSelf.search)
              message: Removing search would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.task) ? has(oldSelf.train) && has(oldSelf.train.task) &&
                self.train.task == oldSelf.train.task : !(has(oldSelf.train) && has(oldSelf.train.task))'
              message: Changing train.task would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.seed) ? has(oldSelf.train) && has(oldSelf.train.seed) &&
                self.train.seed == oldSelf.train.seed : !(has(oldSelf.train) && has(oldSelf.train.seed))'
              message: Changing train.seed would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.algorithm) ? has(oldSelf.train) && has(oldSelf.train.algorithm)
                && self.train.algorithm == oldSelf.train.algorithm : !(has(oldSelf.train) && has(oldSelf.train.algorithm))'
              message: Changing train.algorithm would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.environment) && has(self.train.environment.count) ? has(oldSelf.train)
                && has(oldSelf.train.environment) && has(oldSelf.train.environment.count) && self.train.environment.count
                == oldSelf.train.environment.count : !(has(oldSelf.train) && has(oldSelf.train.environment) && has(oldSelf.train.environment.count))'
              message: Changing train.environment.count would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.environment) && has(self.train.environment.maxEpisodeSteps)
                ? has(oldSelf.train) && has(oldSelf.train.environment) && has(oldSelf.train.environment.maxEpisodeSteps)
                && self.train.environment.maxEpisodeSteps == oldSelf.train.environment.maxEpisodeSteps : !(has(oldSelf.train)
                && has(oldSelf.train.environment) && has(oldSelf.train.environment.maxEpisodeSteps))'
              message: Changing train.environment.maxEpisodeSteps would mix results. Start a new study with another
                output.
            - rule: 'has(self.train) && has(self.train.environment) && has(self.train.environment.frameStack) ?
                has(oldSelf.train) && has(oldSelf.train.environment) && has(oldSelf.train.environment.frameStack)
                && self.train.environment.frameStack == oldSelf.train.environment.frameStack : !(has(oldSelf.train)
                && has(oldSelf.train.environment) && has(oldSelf.train.environment.frameStack))'
              message: Changing train.environment.frameStack would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.environment) && has(self.train.environment.valueOnly) ? has(oldSelf.train)
                && has(oldSelf.train.environment) && has(oldSelf.train.environment.valueOnly) && self.train.environment.valueOnly
                == oldSelf.train.environment.valueOnly : !(has(oldSelf.train) && has(oldSelf.train.environment)
                && has(oldSelf.train.environment.valueOnly))'
              message: Changing train.environment.valueOnly would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.environment) && has(self.train.environment.policies) ? has(oldSelf.train)
                && has(oldSelf.train.environment) && has(oldSelf.train.environment.policies) && self.train.environment.policies
                == oldSelf.train.environment.policies : !(has(oldSelf.train) && has(oldSelf.train.environment) &&
                has(oldSelf.train.environment.policies))'
              message: Changing train.environment.policies would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.policyLayers) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.policyLayers) && self.train.network.policyLayers
                == oldSelf.train.network.policyLayers : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.policyLayers))'
              message: Changing train.network.policyLayers would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.valueLayers) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.valueLayers) && self.train.network.valueLayers
                == oldSelf.train.network.valueLayers : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.valueLayers))'
              message: Changing train.network.valueLayers would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.activation) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.activation) && self.train.network.activation
                == oldSelf.train.network.activation : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.activation))'
              message: Changing train.network.activation would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.memory) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.memory) && self.train.network.memory
                == oldSelf.train.network.memory : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.memory))'
              message: Changing train.network.memory would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.memorySize) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.memorySize) && self.train.network.memorySize
                == oldSelf.train.network.memorySize : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.memorySize))'
              message: Changing train.network.memorySize would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.noise) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.noise) && self.train.network.noise ==
                oldSelf.train.network.noise : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.noise))'
              message: Changing train.network.noise would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.initialLogStd) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.initialLogStd) && self.train.network.initialLogStd
                == oldSelf.train.network.initialLogStd : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.initialLogStd))'
              message: Changing train.network.initialLogStd would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.noiseInterval) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.noiseInterval) && self.train.network.noiseInterval
                == oldSelf.train.network.noiseInterval : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.noiseInterval))'
              message: Changing train.network.noiseInterval would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.tanhMean) ? has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.tanhMean) && self.train.network.tanhMean
                == oldSelf.train.network.tanhMean : !(has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.tanhMean))'
              message: Changing train.network.tanhMean would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.normalizeObservations)
                ? has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.normalizeObservations)
                && self.train.network.normalizeObservations == oldSelf.train.network.normalizeObservations : !(has(oldSelf.train)
                && has(oldSelf.train.network) && has(oldSelf.train.network.normalizeObservations))'
              message: Changing train.network.normalizeObservations would mix results. Start a new study with another
                output.
            - rule: 'has(self.train) && has(self.train.network) && has(self.train.network.custom) && has(self.train.network.custom.name)
                ? has(oldSelf.train) && has(oldSelf.train.network) && has(oldSelf.train.network.custom) && has(oldSelf.train.network.custom.name)
                && self.train.network.custom.name == oldSelf.train.network.custom.name : !(has(oldSelf.train) &&
                has(oldSelf.train.network) && has(oldSelf.train.network.custom) && has(oldSelf.train.network.custom.name))'
              message: Changing train.network.custom.name would mix results. Start a new study with another output.
            - rule: '(has(self.search) && !has(oldSelf.train.ppo) && (has(oldSelf.train.algorithm) ? oldSelf.train.algorithm
                : ''ppo'') != ''ppo'') || (has(self.train) && has(self.train.ppo) ? has(oldSelf.train) && has(oldSelf.train.ppo)
                && self.train.ppo == oldSelf.train.ppo : !(has(oldSelf.train) && has(oldSelf.train.ppo)))'
              message: Changing train.ppo would mix results. Start a new study with another output.
            - rule: '(has(self.search) && !has(oldSelf.train.sac) && (has(oldSelf.train.algorithm) ? oldSelf.train.algorithm
                : ''ppo'') != ''sac'') || (has(self.train) && has(self.train.sac) && has(self.train.sac.learningRate)
                ? has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.learningRate) && self.train.sac.learningRate
                == oldSelf.train.sac.learningRate : !(has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.learningRate)))'
              message: Changing train.sac.learningRate would mix results. Start a new study with another output.
            - rule: '(has(self.search) && !has(oldSelf.train.sac) && (has(oldSelf.train.algorithm) ? oldSelf.train.algorithm
                : ''ppo'') != ''sac'') || (has(self.train) && has(self.train.sac) && has(self.train.sac.discount)
                ? has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.discount) && self.train.sac.discount
                == oldSelf.train.sac.discount : !(has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.discount)))'
              message: Changing train.sac.discount would mix results. Start a new study with another output.
            - rule: '(has(self.search) && !has(oldSelf.train.sac) && (has(oldSelf.train.algorithm) ? oldSelf.train.algorithm
                : ''ppo'') != ''sac'') || (has(self.train) && has(self.train.sac) && has(self.train.sac.batchSize)
                ? has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.batchSize) && self.train.sac.batchSize
                == oldSelf.train.sac.batchSize : !(has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.batchSize)))'
              message: Changing train.sac.batchSize would mix results. Start a new study with another output.
            - rule: '(has(self.search) && !has(oldSelf.train.sac) && (has(oldSelf.train.algorithm) ? oldSelf.train.algorithm
                : ''ppo'') != ''sac'') || (has(self.train) && has(self.train.sac) && has(self.train.sac.updatesPerStep)
                ? has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.updatesPerStep) && self.train.sac.updatesPerStep
                == oldSelf.train.sac.updatesPerStep : !(has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.updatesPerStep)))'
              message: Changing train.sac.updatesPerStep would mix results. Start a new study with another output.
            - rule: '(has(self.search) && !has(oldSelf.train.sac) && (has(oldSelf.train.algorithm) ? oldSelf.train.algorithm
                : ''ppo'') != ''sac'') || (has(self.train) && has(self.train.sac) && has(self.train.sac.bufferSize)
                ? has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.bufferSize) && self.train.sac.bufferSize
                == oldSelf.train.sac.bufferSize : !(has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.bufferSize)))'
              message: Changing train.sac.bufferSize would mix results. Start a new study with another output.
            - rule: '(has(self.search) && !has(oldSelf.train.sac) && (has(oldSelf.train.algorithm) ? oldSelf.train.algorithm
                : ''ppo'') != ''sac'') || (has(self.train) && has(self.train.sac) && has(self.train.sac.warmupSteps)
                ? has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.warmupSteps) && self.train.sac.warmupSteps
                == oldSelf.train.sac.warmupSteps : !(has(oldSelf.train) && has(oldSelf.train.sac) && has(oldSelf.train.sac.warmupSteps)))'
              message: Changing train.sac.warmupSteps would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.evaluation) && has(self.train.evaluation.episodes) ? has(oldSelf.train)
                && has(oldSelf.train.evaluation) && has(oldSelf.train.evaluation.episodes) && self.train.evaluation.episodes
                == oldSelf.train.evaluation.episodes : !(has(oldSelf.train) && has(oldSelf.train.evaluation) &&
                has(oldSelf.train.evaluation.episodes))'
              message: Changing train.evaluation.episodes would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.evaluation) && has(self.train.evaluation.objective) ? has(oldSelf.train)
                && has(oldSelf.train.evaluation) && has(oldSelf.train.evaluation.objective) && self.train.evaluation.objective
                == oldSelf.train.evaluation.objective : !(has(oldSelf.train) && has(oldSelf.train.evaluation) &&
                has(oldSelf.train.evaluation.objective))'
              message: Changing train.evaluation.objective would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.evaluation) && has(self.train.evaluation.goal) ? has(oldSelf.train)
                && has(oldSelf.train.evaluation) && has(oldSelf.train.evaluation.goal) && self.train.evaluation.goal
                == oldSelf.train.evaluation.goal : !(has(oldSelf.train) && has(oldSelf.train.evaluation) && has(oldSelf.train.evaluation.goal))'
              message: Changing train.evaluation.goal would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.evaluation) && has(self.train.evaluation.opponent) ? has(oldSelf.train)
                && has(oldSelf.train.evaluation) && has(oldSelf.train.evaluation.opponent) && self.train.evaluation.opponent
                == oldSelf.train.evaluation.opponent : !(has(oldSelf.train) && has(oldSelf.train.evaluation) &&
                has(oldSelf.train.evaluation.opponent))'
              message: Changing train.evaluation.opponent would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.initFrom) ? has(oldSelf.train) && has(oldSelf.train.initFrom)
                && self.train.initFrom == oldSelf.train.initFrom : !(has(oldSelf.train) && has(oldSelf.train.initFrom))'
              message: Changing train.initFrom would mix results. Start a new study with another output.
            - rule: 'has(self.train) && has(self.train.demonstrations) ? has(oldSelf.train) && has(oldSelf.train.demonstrations)
                && self.train.demonstrations == oldSelf.train.demonstrations : !(has(oldSelf.train) && has(oldSelf.train.demonstrations))'
              message: Changing train.demonstrations would mix results. Start a new study with another output.
            - rule: 'has(self.code) ? has(oldSelf.code) && self.code == oldSelf.code : !(has(oldSelf.code))'
              message: Changing code would mix results. Start a new study with another output.
            - rule: 'has(self.search) && has(self.search.halving) ? has(oldSelf.search) && has(oldSelf.search.halving)
                && self.search.halving == oldSelf.search.halving : !(has(oldSelf.search) && has(oldSelf.search.halving))'
              message: Changing search.halving would mix results. Start a new study with another output.
            - rule: 'has(self.search) && has(self.search.population) ? has(oldSelf.search) && has(oldSelf.search.population)
                && self.search.population == oldSelf.search.population : !(has(oldSelf.search) && has(oldSelf.search.population))'
              message: Changing search.population would mix results. Start a new study with another output.
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                description: 'The generation of the spec that this describes. Default: 0.'
              phase:
                type: string
                enum:
                - Pending
                - Running
                - Stalled
                - Suspended
                - Succeeded
                - Failed
                - Invalid
                description: 'The conditions, in one word. Default: Pending.'
              message:
                type: string
                description: What is happening, or what is wrong, in a sentence.
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - observedGeneration
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                      description: Accepted, Stalled, Suspended, Complete or Failed.
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                      description: Whether the condition holds.
                    reason:
                      type: string
                      description: The cause, as one word.
                    message:
                      type: string
                      description: The cause, in a sentence.
                    observedGeneration:
                      type: integer
                      description: The generation of the spec that this describes.
                    lastTransitionTime:
                      type: string
                      description: When `status` last changed.
                  description: One aspect of the resource's state.
                description: Wait for `Complete` or `Failed`. `Stalled` says why pods cannot start or keep running.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              backend:
                type: string
                enum:
                - tfjob
                - job
                - jobset
                description: The kind of workload that trains the runs.
              progress:
                type: string
                description: Runs that have ended, out of all.
              counts:
                type: object
                properties:
                  total:
                    type: integer
                    description: 'Runs planned so far. Default: 0.'
                  waiting:
                    type: integer
                    description: 'Runs that wait for a turn, or for a queue to admit them. Default: 0.'
                  running:
                    type: integer
                    description: 'Runs whose workload is admitted, or that are between tries. Default: 0.'
                  succeeded:
                    type: integer
                    description: 'Runs that trained to the end. Default: 0.'
                  stopped:
                    type: integer
                    description: 'Runs that the search ended early. Default: 0.'
                  failed:
                    type: integer
                    description: 'Runs that will not be tried again. Default: 0.'
                description: How many runs are in each state.
              best:
                type: object
                required: &id002
                - name
                - state
                properties:
                  name:
                    type: string
                    description: Its folder under the output's `runs/`.
                  state:
                    type: string
                    description: Waiting, Starting, Running, Retrying, Paused, Suspended, Succeeded, Stopped or
                      Failed.
                  step:
                    type: integer
                    description: 'The step of its latest result. The pod''s log has the live one. Default: 0.'
                  score:
                    type: number
                    description: The score of its latest result.
                  failures:
                    type: integer
                    description: 'The program''s own failures, which count against `retries.failures`. Default:
                      0.'
                  disruptions:
                    type: integer
                    description: 'Evictions and other interruptions, which do not. Default: 0.'
                  workload:
                    type: string
                    description: The name of its workload, while it has one.
                  message:
                    type: string
                    description: Why it waits, or its last error.
                description: The best score among the runs that trained to the end. `seedpod report` compares configurations.
              runs:
                type: array
                items:
                  type: object
                  required: *id002
                  properties:
                    name:
                      type: string
                      description: Its folder under the output's `runs/`.
                    state:
                      type: string
                      description: Waiting, Starting, Running, Retrying, Paused, Suspended, Succeeded, Stopped or
                        Failed.
                    step:
                      type: integer
                      description: 'The step of its latest result. The pod''s log has the live one. Default: 0.'
                    score:
                      type: number
                      description: The score of its latest result.
                    failures:
                      type: integer
                      description: 'The program''s own failures, which count against `retries.failures`. Default:
                        0.'
                    disruptions:
                      type: integer
                      description: 'Evictions and other interruptions, which do not. Default: 0.'
                    workload:
                      type: string
                      description: The name of its workload, while it has one.
                    message:
                      type: string
                      description: Why it waits, or its last error.
                  description: One run.
                description: Up to 50 runs, active and failed ones first. The ledger has them all.
              tensorboard:
                type: string
                description: The Service that serves TensorBoard, on port 6006.
              storedEntries:
                type: integer
                description: 'How many entries of the ledger are also in the output. Default: 0.'
              ledgerJobs:
                type: object
                properties:
                  ended:
                    type: integer
                    description: 'How many have ended. The next one''s name comes from this. Default: 0.'
                  endedAt:
                    type: string
                    description: When the last one ended.
                  failures:
                    type: integer
                    description: 'Failures since the last success. Disruptions do not count. Default: 0.'
                  error:
                    type: string
                    description: Why the last one did not succeed.
                  givenUp:
                    type: boolean
                    description: 'Whether there will be no more until the spec is edited. Default: false.'
                description: The jobs that claim the output and store the ledger there.
              settings:
                type: string
                description: A hash of `pods` and `retries`. When they change, failed runs are tried again.
            description: What the operator last saw.
