"""The errors that reach users as one message, with no traceback of seedpod's own."""


class SeedpodError(Exception):
    """Something failed. The message says what, where, and what to do next."""

    exit_status = 1


class InputError(SeedpodError):
    """The input is wrong, so trying again unchanged cannot help."""

    exit_status = 2
