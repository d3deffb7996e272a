"""Refusals. Their messages are written for the person or agent who made the request."""


class GroundbookError(Exception):
    status = 500


class InvalidError(GroundbookError):
    status = 400


class UnauthenticatedError(GroundbookError):
    status = 401


class ForbiddenError(GroundbookError):
    status = 403


class NotFoundError(GroundbookError):
    """Absent, or hidden from the caller: the two must look the same."""

    status = 404


class RetiredError(NotFoundError):
    """No longer served, though its page and its history remain."""


class ConflictError(GroundbookError):
    status = 409


class TooLargeError(GroundbookError):
    status = 413


class TooFastError(GroundbookError):
    status = 429

    def __init__(self, message: str, retry_after: int = 60) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # seconds


class UnavailableError(GroundbookError):
    status = 503


class TimedOutError(UnavailableError):
    pass


NO_DATABASE = "The database is unavailable. Try again shortly."
