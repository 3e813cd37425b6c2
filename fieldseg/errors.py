"""The errors that are the user's to fix. The command line prints them without a traceback."""


class FieldsegError(Exception):
    """Something fieldseg cannot do, with a message that names the thing and the cause."""


class InputError(FieldsegError, ValueError):
    """A file, option or array that cannot be used as given."""
