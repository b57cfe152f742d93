"""The one model of a study's progress, on this machine or on a cluster, and the displays of it."""
