"""What all the calls of a group have in common."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import ringops_native as native
from ringops._crossing import Arrays, Loan, are_plain
from ringops._errors import MismatchError, reraise
from ringops._received import PICKLE
from ringops._request import Pending, request_for

Forms: TypeAlias = tuple[Callable[..., Any], Callable[..., native.Request]]
"""A native call, and the one that starts it."""

_LONGEST_REASON = 1000

# With these, the library has told the other ranks already.
_REPORTED = (native.ArgumentError, native.DTypeError, native.CollectiveError)


class Member:
    """A rank's Context. Each call checks its arguments in a `try` that ends in `_refuse`."""

    def __init__(self, context: native.Context) -> None:
        self._context = context
        self._rank = context.rank()
        self._size = context.size()

    def _call(
        self,
        forms: Forms,
        async_op: bool,
        arrays: Arrays,
        options: tuple[object, ...],
        result: Any = None,
        convert: Callable[[native.Received], Any] | None = None,
        errors: list[BaseException] | None = None,
        kind: int = 0,
    ) -> Any:
        """Makes a native call, whose result is `result`, or what `convert` makes of its own.

        `errors` is where its reduction function puts an exception. `kind` is from `kind_of`.
        """
        call: Callable[..., Any] = forms[1 if async_op else 0]
        loan = None
        if not are_plain(arrays, async_op):
            loan = Loan(arrays)
            arrays = loan.arrays
            if loan.type_name is not None:
                call = functools.partial(call, type_name=loan.type_name)
        if kind:
            call = functools.partial(call, kind=kind)
        if async_op:
            if loan is not None:
                loan.pin()
            request = call(self._context, *arrays, *options)
            pending = Pending(None if loan is None else loan.settle, convert, errors)
            return request_for(request, (self, loan or arrays), result, pending)
        try:
            received = call(self._context, *arrays, *options)
        except native.Cancelled:
            if errors:
                raise errors[0] from errors[0].__cause__
            raise
        finally:
            if loan is not None:
                loan.settle()
        if convert is None:
            return result
        try:
            return convert(received)
        except Exception as error:
            raise _AfterTheCall(error) from None

    def _refuse(self, error: BaseException, message: bool = False) -> NoReturn:
        """Tells the other ranks that this one is not making the call, and raises."""
        if isinstance(error, _AfterTheCall):
            raise error.cause from error.cause.__cause__
        if not isinstance(error, Exception):
            self._context.abandon(reason_for(error))
        elif not isinstance(error, _REPORTED):
            self._context.refuse(reason_for(error), message)
        reraise(error)

    def _expect(self, received: native.Received, sender: int, pickled: bool) -> native.Received:
        """Nothing is unpickled unless the call asks for an object."""
        if (received.dtype == PICKLE) == pickled:
            return received
        sent, wanted = ("an array", "an object") if pickled else ("an object", "an array")
        message = f"rank {sender} sent {sent}, but rank {self._rank} asked for {wanted}"
        self._context.abandon(message)
        raise MismatchError(message, sorted({sender, self._rank}))


class _AfterTheCall(Exception):
    """Carries an error in making the result of a call that the other ranks have finished too."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


def reason_for(error: BaseException) -> str:
    """Text that any rank can be sent and can print, whatever the exception holds."""
    reason = f"{type(error).__name__}: {error}".removesuffix(": ")[:_LONGEST_REASON]
    return reason.encode(errors="backslashreplace").decode()
