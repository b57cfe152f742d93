# Generated from the pydantic models by `python -m seedpod_operator.crds manifests/crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: renders.seedpod.dev
spec:
  group: seedpod.dev
  names:
    kind: Render
    plural: renders
    singular: render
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
    - name: Study
      type: string
      jsonPath: .spec.study
    - name: Rendered
      type: integer
      jsonPath: .status.rendered
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    schema:
      openAPIV3Schema:
        description: Makes videos of runs.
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
            properties:
              study:
                type: string
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                maxLength: 253
                description: A Study in the same namespace. It may still be training.
              runs:
                type: array
                maxItems: 500
                items:
                  type: string
                description: With `study`, names of its runs; by default all that have started. Without, the URLs
                  of runs.
              checkpoint:
                x-kubernetes-int-or-string: true
                pattern: ^(latest|best)$
                description: '`latest`, `best` or a step. Default: best.'
              episodes:
                type: integer
                minimum: 1
                maximum: 100
                description: 'Episodes in each video. Default: 1.'
              seed:
                type: integer
                minimum: 0
                maximum: 2147483648
                exclusiveMaximum: true
                description: The seed of the first episode. By default, that of the evaluation's first.
              settings:
                type: object
                x-kubernetes-preserve-unknown-fields: true
                description: Dotted keys of the task, the environment or the evaluation, with values that replace
                  the run's own.
              trustCode:
                type: boolean
                description: 'Run the code that the runs name or carry. `study` implies it. Default: false.'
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
                description: The pod that renders. By default, the study's settings.
            description: Videos of some runs, or of a whole study. Each goes into its run's own folder.
            x-kubernetes-validations:
            - rule: has(self.study) || (has(self.runs) && size(self.runs) > 0)
              message: Give study, or runs.
            - rule: 'has(self.study) ? has(oldSelf.study) && self.study == oldSelf.study : !(has(oldSelf.study))'
              message: Changing study is not possible. Create another Render.
            - rule: 'has(self.runs) ? has(oldSelf.runs) && self.runs == oldSelf.runs : !(has(oldSelf.runs))'
              message: Changing runs is not possible. Create another Render.
            - rule: 'has(self.checkpoint) ? has(oldSelf.checkpoint) && self.checkpoint == oldSelf.checkpoint : !(has(oldSelf.checkpoint))'
              message: Changing checkpoint is not possible. Create another Render.
            - rule: 'has(self.episodes) ? has(oldSelf.episodes) && self.episodes == oldSelf.episodes : !(has(oldSelf.episodes))'
              message: Changing episodes is not possible. Create another Render.
            - rule: 'has(self.seed) ? has(oldSelf.seed) && self.seed == oldSelf.seed : !(has(oldSelf.seed))'
              message: Changing seed is not possible. Create another Render.
            - rule: 'has(self.settings) ? has(oldSelf.settings) && self.settings == oldSelf.settings : !(has(oldSelf.settings))'
              message: Changing settings is not possible. Create another Render.
            - rule: 'has(self.trustCode) ? has(oldSelf.trustCode) && self.trustCode == oldSelf.trustCode : !(has(oldSelf.trustCode))'
              message: Changing trustCode is not possible. Create another Render.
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
              runs:
                type: array
                items:
                  type: string
                description: 'The runs being rendered, fixed when the Render starts: names with `study`, else URLs.'
              rendered:
                type: integer
                description: 'How many of them are done. Default: 0.'
              failed:
                type: array
                items:
                  type: object
                  required:
                  - run
                  properties:
                    run:
                      type: string
                      description: The run, as `runs` has it.
                    error:
                      type: string
                      description: Why. Only the first 50 have it.
                    invalid:
                      type: boolean
                      description: 'Whether the cause is bad input, which no retry can fix. Default: false.'
                    givenUp:
                      type: boolean
                      description: 'Whether it will not be tried again until the spec is edited. Default: false.'
                  description: A run whose video failed.
                description: Those whose video failed.
              jobs:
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
                description: The jobs that render.
            description: What the operator last saw.
