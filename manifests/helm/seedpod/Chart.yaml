apiVersion: v2
name: seedpod
description: The operator that runs seedpod's reinforcement learning studies
type: application
version: 0.1.0
appVersion: 0.1.0
