"""What the package raises. A message names the file, the place in it and the cause."""


class Error(Exception):
    """Bad input, or a fault of the environment."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class InvalidError(Error, ValueError):
    """An input is malformed, or contradicts itself."""


class UnsupportedError(Error):
    """An input is well formed, but uses something that safecount does not handle."""


class MismatchError(Error, ValueError):
    """The inputs are sound on their own, but do not fit each other."""


class SettingsError(Error, ValueError):
    """An option is out of range, or demands hardware that is not there."""
