"""Which arguments a call takes over. Python must not free those again."""

from __future__ import annotations

from collections.abc import Container
from itertools import pairwise

from . import prose
from .findings import Verdict
from .library import Call, Library, is_writable
from .releasers import Releasers
from .words import CHANGES, COPIES, DETACHES, FREES, REFERS, SETS, STORES, listed, words_of

_STEALS = listed("new take steal adopt own give")
_REMOVES = listed("remove unregister unlink") | DETACHES
# These tend to link two objects that each have an owner.
_LINKS = listed("attach link register bind install use")
# A parameter with such a name only says where another goes.
_POSITIONS = listed("before after")
_WALKS = listed("walk iterator iter cursor")


class Taking:
    def __init__(self, library: Library, releasers: Releasers, owned: Container[str]) -> None:
        """Python frees objects of the `owned` types."""
        self._library, self._releasers, self._owned = library, releasers, owned
        # Pairs of a holder's type and a member's, where the holder lets go without giving back.
        self._removable = {
            (library.holder_of(call), handle)
            for call in library.calls
            if call.says(_REMOVES) and call not in releasers.freeing
            for place, handle in self._passed(call).items()
            if library.handle(call.function.result) != handle and place
        }
        # Those where the holder takes the member over.
        self._adopted = {
            (library.holder_of(call), handle)
            for call in library.calls
            for place, handle in self._passed(call).items()
            if self._is_added(call, place, handle)
        }

    def _passed(self, call: Call) -> dict[int, str]:
        """The objects that the call could take over."""
        start = int(call.function.role != "method" and bool(self._library.holder_of(call)))
        return {
            place: handle
            for place, handle in self._library.objects_of(call).items()
            if place >= start and handle in self._owned and is_writable(call.parameters[place].type)
        }

    def of(self, call: Call, made: str) -> dict[int, Verdict]:
        """`made` is the type of the object that it makes, if it makes one."""
        passed = self._passed(call)
        if made or not passed:
            passed = {n: h for n, h in self._library.objects_of(call).items() if h in self._owned}
        found = {place: self._judge(call, place, each, made) for place, each in passed.items()}
        return {place: each for place, each in found.items() if each}

    def _judge(self, call: Call, place: int, handle: str, made: str) -> Verdict | None:
        annotations, said = call.about(place).annotations, prose.said_of_argument(call, place)
        if "transfer full" in annotations:
            return Verdict("(transfer full)")
        if "transfer none" in annotations or not is_writable(call.parameters[place].type):
            return None
        holder, is_first = (
            self._library.holder_of(call),
            call.function.role != "method" and not place,
        )
        if is_first and (evidence := prose.find(prose.ENDED, call.sentences[:3])):
            return Verdict(evidence)
        if (is_first and not made) or call.says(COPIES) or call.words[-1] in REFERS:
            return None
        plain = [each for each in said if not prose.NOT_TAKEN.search(each)]
        names = [call.parameters[place].name, *self._library.subject(handle)[-1:]]
        freed = "" if made else prose.freeing(names, plain)
        if evidence := prose.find(prose.TAKEN, plain) or freed:
            return Verdict(evidence)
        if (
            prose.find(prose.NOT_TAKEN, said)
            or prose.find(prose.KEPT, said)
            or call.says(REFERS - {"ref"})
        ):
            return None
        if call.words[-2:-1] == ("and",) and call.words[-1] in FREES and not made:
            return Verdict(f"named `{call.words[-1]}`, but it may free another argument", True)
        is_stored = holder and call.says(CHANGES | {"update"}) and len(self._passed(call)) == 1
        if is_stored and not made and (word := call.says(_STEALS)):
            return Verdict(f"named `{word}`")
        if made:
            is_adopted = (made, handle) in self._adopted and made != handle
            return Verdict("another function hands such an object to one") if is_adopted else None
        return self._by_verb(call, place, (holder, handle))

    def _by_verb(self, call: Call, place: int, pair: tuple[str, str]) -> Verdict | None:
        verb, (holder, handle) = call.says(STORES | SETS), pair
        if _is_added_to(call):
            return None
        if not verb or handle in self._releasers.counted or not self._can_hold(holder, handle):
            return None
        is_last = place == max(self._passed(call), default=-1)
        is_like = pair in self._adopted or (handle, handle) in self._adopted
        is_sure = is_like and verb not in _LINKS
        if not is_last or _POSITIONS & set(words_of(call.parameters[place].name)):
            return None
        if pair in self._removable:
            return Verdict(f"named `{verb}`, but the caller may still own it", is_doubtful=True)
        return Verdict(f"named `{verb}`, and a second free is worse than a leak", not is_sure)

    def _is_added(self, call: Call, place: int, handle: str) -> bool:
        holder, said = self._library.holder_of(call), prose.said_of_argument(call, place)
        is_said = prose.find(prose.NOT_TAKEN, said) or prose.find(prose.KEPT, said)
        is_left = is_said or call.says(COPIES | REFERS | _WALKS)
        is_other = handle in self._releasers.counted or (holder, handle) in self._removable
        is_stored = call.says(STORES - _LINKS) and self._can_hold(holder, handle)
        return bool(is_stored and not (is_left or is_other))

    def _can_hold(self, holder: str, handle: str) -> bool:
        library = self._library
        return bool(holder) and (library.hides_fields(holder) or library.has_place(holder, handle))


def _is_added_to(call: Call) -> bool:
    """In `item_add_to_group`, the first argument is the member."""
    return any(verb in STORES and then == "to" for verb, then in pairwise(call.words))
