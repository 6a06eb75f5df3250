"""The one error that the command prints without a traceback."""


class TrainError(Exception):
    """Something that the user can mend. The message says what and how."""
