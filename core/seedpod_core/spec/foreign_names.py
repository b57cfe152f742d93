"""What to answer to the setting names of Stable-Baselines3, CleanRL, RLlib and TensorFlow Agents' 2017 PPO.

Names are in lower case, without `_` and `-`.
"""

# Our key for each name that means the same.
EQUIVALENTS = {
    "numagents": "environment.count",
    "updateevery": "ppo.rolloutSteps",
    "updateepochs": "ppo.epochs",
    "discount": "ppo.discount",
    "learningrate": "ppo.learningRate",
    "policylayers": "network.policyLayers",
    "valuelayers": "network.valueLayers",
    "kltarget": "ppo.klTarget",
    "klcutofffactor": "ppo.klCutoffFactor",
    "klcutoffcoef": "ppo.klCutoffWeight",
    "klinitpenalty": "ppo.klInitialPenalty",
    "initlogstd": "network.initialLogStd",
    "maxlength": "environment.maxEpisodeSteps",
    "evalepisodes": "evaluation.episodes",
    "gamma": "ppo.discount",
    "lr": "ppo.learningRate",
    "lambda": "ppo.gaeLambda",
    "nsteps": "ppo.rolloutSteps",
    "nepochs": "ppo.epochs",
    "batchsize": "ppo.minibatchSize",
    "entcoef": "ppo.entropyWeight",
    "maxgradnorm": "ppo.maxGradientNorm",
    "nenvs": "environment.count",
    "numenvs": "environment.count",
    "totaltimesteps": "steps",
    "numsteps": "ppo.rolloutSteps",
    "clipcoef": "ppo.clipRange",
    "clipparam": "ppo.clipRange",
    "logstdinit": "network.initialLogStd",
    "sdesamplefreq": "network.noiseInterval",
    "nevalepisodes": "evaluation.episodes",
    "learningstarts": "sac.warmupSteps",
}
# In SAC's settings, these take the place of the above.
SAC_EQUIVALENTS = {
    "gamma": "sac.discount",
    "discount": "sac.discount",
    "lr": "sac.learningRate",
    "learningrate": "sac.learningRate",
    "batchsize": "sac.batchSize",
    "minibatchsize": "sac.batchSize",
}
REMARKS = {"updateevery": " It counts the steps of each environment, not episodes."}

_NO_VALUE_CLIPPING = "seedpod does not clip the value loss. Remove it."
_ALWAYS_NORMALIZED = "seedpod always normalises advantages. Remove it."
_NO_VALUE_WEIGHT = "The value network shares no weights with the policy, so its loss needs no weight. Remove it."
_ONE_LEARNING_RATE = "seedpod has one learningRate for all of an algorithm's networks."
_UPDATE_RATE = "Set sac.updatesPerStep, the gradient steps for each environment step."
_FIXED_TARGETS = "How SAC's target networks follow its critics is fixed. Remove it."
_LEARNED_TEMPERATURE = "SAC learns its temperature, towards a fixed target entropy. Remove it."

# Names with no equivalent. Several resemble a key of ours that means something else.
EXPLANATIONS = {
    "targetkl": (
        "seedpod does not stop an update early at a KL divergence. Remove it. For smaller updates, lower ppo.epochs, "
        "ppo.clipRange or ppo.learningRate."
    ),
    "cliprangevf": _NO_VALUE_CLIPPING,
    "clipvloss": _NO_VALUE_CLIPPING,
    "vfclipparam": _NO_VALUE_CLIPPING,
    "normalizeadvantage": _ALWAYS_NORMALIZED,
    "normadv": _ALWAYS_NORMALIZED,
    "vfcoef": _NO_VALUE_WEIGHT,
    "vflosscoeff": _NO_VALUE_WEIGHT,
    "numminibatches": "Set ppo.minibatchSize, which is the samples in each minibatch and not how many there are.",
    "nminibatches": "Set ppo.minibatchSize, which is the samples in each minibatch and not how many there are.",
    "policylr": _ONE_LEARNING_RATE,
    "valuelr": _ONE_LEARNING_RATE,
    "qlr": _ONE_LEARNING_RATE,
    "usesde": "Write network.noise: stateDependent.",
    "netarch": "Set network.policyLayers and network.valueLayers.",
    "evalfreq": "Set evaluation.every, which counts the steps of all environments together.",
    "trainfreq": _UPDATE_RATE,
    "gradientsteps": _UPDATE_RATE,
    "tau": _FIXED_TARGETS,
    "targetupdateinterval": _FIXED_TARGETS,
    "targetentropy": _LEARNED_TEMPERATURE,
}
SAC_EXPLANATIONS = {
    "entcoef": _LEARNED_TEMPERATURE,
    "alpha": _LEARNED_TEMPERATURE,
    "nsteps": "How many steps SAC's returns look ahead is fixed. Remove it.",
}
