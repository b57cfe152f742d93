"""The process that serves TensorBoard. It prints its address, and ends when its standard input does."""

import json
import logging
import sys
from types import ModuleType


def main(arguments: list[str]) -> None:
    # TensorBoard looks for this module to learn that it should do without TensorFlow, which is slow and large.
    sys.modules["tensorboard.compat.notf"] = ModuleType("notf")
    from tensorboard import program

    logging.getLogger("tensorboard").setLevel(logging.ERROR)
    board = program.TensorBoard()
    board.configure(["tensorboard", *arguments])
    try:
        print(json.dumps({"url": board.launch()}), flush=True)
    except program.TensorBoardServerException as error:
        print(json.dumps({"error": error.msg}), flush=True)
        return
    sys.stdin.read()


if __name__ == "__main__":
    main(sys.argv[1:])
