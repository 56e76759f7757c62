"""Errors whose message tells a user what is wrong. Any other exception is a bug."""


class FtarmError(Exception):
    """The base of every error that the command line prints without a traceback."""


class PhotoError(FtarmError):
    """A file can't be read as a photo."""


class DataError(FtarmError):
    """A labelled set can't be read or split."""


class SettingsError(FtarmError):
    """A task, recipe, template, sweep file or option is wrong."""


class FolderError(FtarmError):
    """An output folder is in use, or holds something that must not be replaced."""


class ModelError(FtarmError):
    """A model can't be loaded, or was made for another task or backbone."""


class UnsupportedError(FtarmError):
    """A mode needs something that the backbone doesn't offer."""


class PromptTooLongError(FtarmError):
    """A prompt and its reply don't fit the model's context."""


class BackboneError(FtarmError):
    """A backbone gave no reply, and asking again won't help: a wrong key, model name or quota."""


class TransportError(BackboneError):
    """A backbone gave no reply, even after retries, but may later: a time-out, 429 or 5xx."""
