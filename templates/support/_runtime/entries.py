"""Puts fast entries in front of a package's Python wrappers.

An entry is a C function that converts plain arguments itself and calls the wrapper's shim. It hands
any other call to the wrapper. It learns its conversions from the codecs when it is first called.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType

from .census import Census
from .classes import Class
from .codec import Codec, ffi
from .forms import Gives, ResultForm, Takes
from .hints import Any
from .objects import lenders as method_lenders
from .overloads import DEFAULT
from .shutdown import last_steps
from .storage import NATIVE_STORAGE, capi, join
from .variables import constructors

# A class or None, a name, a signature and a plan; a field has a plan for each accessor. Rows hold
# names in place of objects, since Python loads a constant far sooner than it builds one.
Row = tuple[Any, str, str, Any]


def add_entries(
    extension: Any, namespace: dict[str, Any], census: Census, count: int, rows: Sequence[Row]
) -> None:
    """A plan is a shim's number and the arguments of `_Call`, or an `Overloads` and such plans."""
    if not (NATIVE_STORAGE and join(extension, NATIVE_STORAGE)):
        return
    module = capi(extension)
    if not module.reserve_entries(
        count, partial(_prepare, module, namespace, {}), DEFAULT, census.live
    ):
        return
    last_steps.append(module.forget_types)
    # `StaticsMeta.__setattr__` would slow the import down.
    make, assign = module.make_entry, type.__setattr__
    for home, name, signature, plan in rows:
        owner = home and namespace[home]
        member = namespace[name] if owner is None else owner.__dict__[name]
        if owner is None:
            namespace[name] = make(member.__module__, member.__name__, signature, member, plan)
        elif type(member) is FunctionType:
            constructs = name == "__init__" and owner.__new__ is object.__new__
            entry = make(owner, name, signature, member, plan, constructs)
            assign(owner, name, entry)
            if constructs:
                constructors[entry] = member
        elif type(member) is staticmethod:
            assign(owner, name, staticmethod(make(owner, name, signature, member.__func__, plan)))
        else:
            parts = zip((member.fget, member.fset), (signature, "($self, value, /)"), plan)
            accessors = [make(owner, name, text, it, how) if how else it for it, text, how in parts]
            field: Any = property(*accessors)
            field.__set_name__(owner, name)
            assign(owner, name, field)


def _prepare(
    module: Any,
    namespace: dict[str, Any],
    known: dict[Any, int],
    wrapper: Any,
    plan: Any,
    arguments: tuple[Any, ...],
) -> tuple[int, bool]:
    """The address of the call to make, or 0, and whether it depends on the arguments' types."""
    overloaded = isinstance(plan[0], str)
    if overloaded:
        table, calls = namespace[plan[0]], plan[1:]
        chosen = table.choose_for_types(arguments)
        plan = None if chosen is None else calls[chosen]
        if chosen is None or plan is None:
            return 0, True
        wrapper = table.overloads[chosen].function
    if wrapper not in known:
        shim, result, parameters, *options = plan
        call = _Call(namespace, wrapper, result, parameters, **dict(options))
        known[wrapper] = module.prepare_call(shim, *call.packed())
    return known[wrapper], overloaded


class _Call:
    def __init__(
        self,
        namespace: dict[str, Any],
        wrapper: Any,
        result: str | None,
        parameters: Sequence[Any],
        *,
        lenders: tuple[int, ...] = (),
        method: bool = False,
        member: bool = False,
        returns_self: bool = False,
        makes: str | None = None,
        sets_fields: bool = False,
        optional: int = 0,
        blocking: bool = False,
        errno: bool = False,
    ) -> None:
        """A parameter is a codec, or for a `buffer` rule that, its length's word and codec.

        A result may point into the arguments at `lenders`; a `member` is a part of `self`.
        """
        self.namespace, self.wrapper, self.parameters = namespace, wrapper, parameters
        self.result: Codec | None = namespace[result] if result else None
        self.makes: Class | None = namespace[makes] if makes else None
        self.lenders, self.method, self.member = lenders, method, member
        self.returns_self = returns_self
        self.flags = blocking, errno, sets_fields
        self.optional = optional

    def packed(self) -> tuple[Any, ...]:
        code = self.wrapper.__code__
        names, defaults = code.co_varnames[: code.co_argcount], self.wrapper.__defaults__ or ()
        parameters, next_word = self._parameters()
        result = self._result().packed(*self._lending())
        return names, defaults, self.optional, next_word, *self.flags, result, parameters

    def _parameters(self) -> tuple[list[Any], int]:
        lengths = {each[1] for each in self.parameters if isinstance(each, tuple)}
        words = (word for word in range(1, 2 * len(self.parameters) + 2) if word not in lengths)
        packed = []
        for argument, each in enumerate(self.parameters, self.makes is not None):
            codec, count_word, length = each if isinstance(each, tuple) else (each, 0, None)
            form = self.namespace[codec].parameter_form()
            if length is not None:
                form.high = self.namespace[length].high
            packed.append(form.packed(argument, next(words), count_word))
        return sorted(packed, key=lambda form: form[0] == Takes.OBJECT), next(words)

    def _result(self) -> ResultForm:
        if self.makes is not None:
            return ResultForm(Gives.NEW_SELF, kind=self.makes.for_entries())
        if self.result is None:
            return ResultForm(Gives.SELF if self.returns_self else Gives.NOTHING)
        form = self.result.result_form()
        if self.member:
            form.gives = Gives.MEMBER
        elif form.gives == Gives.LENT and len(self.lenders) > 1:
            form.gives = Gives.LIFTED
        return form

    def _lending(self) -> tuple[int, Callable[[int, tuple[Any, ...]], Any]]:
        codec: Any = self.result

        def lift(word: int, arguments: tuple[Any, ...]) -> Any:
            if self.member:
                return codec.kind.part_of(arguments[0], word)
            lenders = tuple(arguments[place] for place in self.lenders)
            if self.method and len(lenders) > 1:
                lenders = method_lenders(lenders[0], word, *lenders[1:])
            cast = ffi.cast(codec.ctype, word)
            return codec.lift(cast if codec.ctype.endswith("*") else int(cast), lenders)

        return self.lenders[0] if self.lenders else -1, lift
