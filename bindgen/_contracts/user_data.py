"""Tells a `void*` that a library only carries from one whose memory it reads or writes.

The first takes any Python object. For the second that would be a crash, so doubt means no.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._diagnostics import error
from .._model.declarations import Field, Function, Variable
from .._model.frozen import replace
from .._model.types import Pointer, Signature, Type, Void, referent
from .contract import Contract, Fact, Origin

_CARRIED = re.compile(
    r"(?i)user|client_?data|app_?data|(cb|callback|hook)_?(data|arg|param)|udata"
    r"|payload|opaque|cookie|closure|baton|get_?context|^p?_?(ctx|context|ud)$"
)
_CARRIER = re.compile(r"(?i)(user|client|app)_?(data|ptr|pointer)|set_?(context|opaque)")
_MEMORY = re.compile(r"(?i)buf|base|mem|src|dst|dest|out|array|bytes|block|key|pixel")
_MEASURE = re.compile(r"(?i)len|size|count|num|^n(memb|bytes?|items)?$")
_SIZE = re.compile(r"(?i)len|size|bytes")
_BY_NAME = Fact(True, Origin.NAMES)


def is_untyped(type_: Type) -> bool:
    return isinstance(type_, Pointer) and type_.target == Void()


def signature_of(type_: Type) -> Signature | None:
    target = referent(type_)
    return target if isinstance(target, Signature) else None


def passes_user_data(types: Iterable[Type]) -> bool:
    """Whether one of them is a callback that takes a `void*`."""
    signatures = filter(None, map(signature_of, types))
    return any(is_untyped(each) for signature in signatures for each in signature.parameters)


def is_evident(types: Iterable[Type], argument: int | None) -> bool:
    """Whether some are callbacks that get user data, and it is clear where each does."""
    lists = (each.parameters for each in filter(None, map(signature_of, types)))
    places = [[n for n, each in enumerate(listed) if is_untyped(each)] for listed in lists]
    return any(places) and all(argument in each or len(each) < 2 for each in places)


def place_in_callback(
    signature: Signature, rule: Fact[int | None], subject: str
) -> Fact[int] | None:
    """Where a callback gets the user data that a rule hides. The rule's value may say."""
    places = [place for place, each in enumerate(signature.parameters) if is_untyped(each)]
    chosen = [place for place in places if place == rule.value] or places
    if chosen[1:]:
        hint = f"say which with user_data = {{ pointer = ..., argument = {places[0]} }}"
        raise error(f"{subject}: a callback has several void* parameters", rule.rule, hint)
    return Fact(chosen[0], rule.origin, rule.rule) if chosen else None


def _is_carried(name: str, following: str, *, has_evidence: bool) -> bool:
    """`following` names the next parameter or field, which may be this one's length."""
    if _MEASURE.search(following):
        return has_evidence and bool(_CARRIED.search(name)) and not _SIZE.search(following)
    return bool(_CARRIED.search(name)) or (has_evidence and not _MEMORY.search(name))


def with_user_data(contract: Contract, function: Function) -> Contract:
    parameters = function.parameters
    callbacks = [
        facts
        for each, facts in zip(parameters, contract.parameters, strict=True)
        if signature_of(each.type)
    ]
    has_evidence = bool(callbacks or _CARRIER.search(function.name))
    scoped = callbacks[0].scoped if callbacks and all(each.scoped for each in callbacks) else None
    rules = (each.kept for each in callbacks if each.kept and each.kept.origin == Origin.RULE)
    kept = next(rules, None) if len(callbacks) == 1 else None
    following = [*(each.name for each in parameters[1:]), ""]
    found = list(contract.parameters)
    for place, (each, facts) in enumerate(zip(parameters, contract.parameters, strict=True)):
        is_memory = facts.length or facts.counted_by or facts.released or facts.direction
        if not is_untyped(each.type) or is_memory or facts.hidden:
            continue
        if _is_carried(each.name, following[place], has_evidence=has_evidence):
            # Unless a rule says otherwise, it is needed for as long as its callback.
            if not (facts.kept or facts.scoped):
                facts = replace(facts, kept=kept, scoped=scoped)
            found[place] = replace(facts, user_data=_BY_NAME)
    is_given_back = is_untyped(function.result) and _CARRIED.search(function.name)
    result = replace(contract.result, user_data=_BY_NAME if is_given_back else None)
    return replace(contract, parameters=tuple(found), result=result)


def is_user_data(field: Field | Variable, fields: Iterable[Field]) -> bool:
    """`fields` are all those of its struct."""
    if not is_untyped(field.type):
        return False
    others = [each for each in fields if each is not field]
    has_evidence = passes_user_data(each.type for each in others) or (
        field.name == "data"
        and not any(_MEASURE.search(each.name) for each in others)
        and any(signature_of(each.type) for each in others)
    )
    lengths = (each.name for each in others if each.name.startswith(field.name))
    return _is_carried(field.name, next(lengths, ""), has_evidence=has_evidence)
