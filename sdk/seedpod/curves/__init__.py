"""TensorBoard on a run or a study, wherever it is stored."""

from seedpod.curves.viewer import TensorBoard, tensorboard

__all__ = ["TensorBoard", "tensorboard"]
