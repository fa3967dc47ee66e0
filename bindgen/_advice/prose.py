"""What the sentences of a comment say about who owns something."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._model.types import Pointer
from .findings import quoted
from .library import Call, Library, plain_words
from .words import RELEASES, words_of

_FREE = r"(?:free|release|destroy|delete|deallocate|close|dispose|unref|unreference|finalize)"
_FREED = (
    r"(?:free'?e?d|freeded|released|destroyed|deleted|deallocated|closed|disposed|unreferenced"
    r"|unref'?f?e?d|finalized|cleaned up)"
)
_CALLER = r"(?:the )?(?:callers?|users?|client|application|you)\b"


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_NOT_FREED = (
    r"\b(?:not|never|n't) (?:(?:need|have) to |to )?(?:be |try to )?(?:\w+ly )?"
    rf"(?:{_FREED}|{_FREE})\b(?! (?:before|until|while|automatically|by the library"
    rf"|the \w+ itself))"
    rf"|\b(?:no need to|without having to) {_FREE}\b"
)
NOT_FREED = _any(_NOT_FREED)
# An order to call some function outweighs words such as "owned by the repository".
FREED_WITH = _any(rf"\b(?:must|should) be {_FREED} (?:with|using|via|by calling)\b")
LENT = _any(
    _NOT_FREED,
    rf"\b(?:owned|managed) (?:internally )?by (?!{_CALLER})",
    rf"\bbelongs? to (?!{_CALLER})",
    r"\b(?:borrowed|non-owning|unowned|statically allocated|static "
    r"(?:buffer|storage|memory|string))",
    r"\b(?:internal|thread.local) (?:buffer|pointer|storage)",
    r"\b(?:does not|doesn't|do not|don't) (?:own|take ownership|transfer|increase|increment)",
    r"\bownership (?:is not|remains|stays)|\b(?:retains|keeps) ownership",
    r"\b(?:remains?|stays?|is|be|only) valid (?:only )?(?:until|as long as|for the|while|during)",
    rf"\b(?:automatically {_FREED}|{_FREED} automatically)",
    rf"\b(?:is|will be|are|gets) {_FREED} (?:together |along )?(?:with|when|by) (?:the|its)\b"
    rf"(?! (?:caller|user))",
)
OWNED = _any(
    rf"\b(?:must|should|needs? to|has to|have to|is to) (?:\w+ )?be (?:\w+ )?{_FREED}",
    rf"\b(?:can|may) (?:\w+ )?be {_FREED} (?:with|using|via|by calling)\b",
    rf"\b{_CALLER}(?: \w+){{0,5}}? (?:must|should|needs? to|has to|have to|responsible for"
    rf"|responsibility to|required to|expected to)(?: \w+){{0,2}}? (?:{_FREE[:-1]}|freeing"
    r"|releasing|destroying|deleting|closing)\b)",
    rf"\b{_CALLER} (?:then |now |will )?(?:owns?|frees|releases|deletes|destroys|"
    rf"(?:takes|assumes|gets|receives) ownership)",
    rf"\b(?:owned by|belongs? to|ownership (?:\w+ ){{0,6}}to) {_CALLER}",
    rf"\b{_FREE} (?:it|them|this|that|the (?:result|returned \w+|\w+))(?: \w+)? "
    rf"(?:with|using|by calling|via|when|after)\b",
    rf"^{_FREE} (?:with|using|via)\b|[,;(] ?{_FREE} (?:with|using|via)\b",
    rf"\b(?:call|use) \w+(?:\(\))? (?:on it )?to {_FREE}\b",
    rf"\bto be {_FREED} (?:with|using|by|via)\b",
    r"\bnew reference\b",
)
# The object is fresh, which need not make it the caller's.
FRESH = _any(r"\b(?:newly|freshly|dynamically|heap)[- ]allocated\b|\bmalloc'?e?d\b")
TAKEN = _any(
    r"\b(?:takes?|taking|assumes?|acquires?|steals?) (?:over )?(?:the |a )?(?:ownership|reference)",
    rf"\bownership(?: \w+){{0,4}} (?:transferred|transfers|passed|passes|moves|taken)\b"
    rf"(?! to {_CALLER})",
    r"\btransfer(?:s|ring)? (?:the )?ownership|\bconsumes "
    r"(?:it|the \w+)\b|\bis consumed\b|\bis stolen\b|\btakes? (?:it )?over\b",
    rf"\b(?:is|becomes?|be|now|then|henceforth) owned(?: \(?and \w+\)?)? by (?!{_CALLER})",
    r"\b(?:now|then|will) owns?\b|\btakes (?:the )?responsibility for\b",
)
# The call frees its first argument.
ENDED = _any(r"^the (?:\w+ )?(?:handle|object) (?:is|will be) (?:always )?(?:freed|destroyed)\.$")
NOT_TAKEN = _any(
    r"\b(?:not|n't|never|without) (?:\w+ )?(?:tak\w+|transfer\w*|assum\w+|steal\w*|own"
    r"|consum\w+)\b",
    r"\b(?:is|are|be) (?:\w+ )?(?:copied|duplicated)\b|\b(?:makes?|stores?|keeps?) "
    r"(?:a|its own) copy",
    rf"\b{_CALLER} (?:still|retains|keeps|remains)\b|\bstill (?:\w+ ){{0,3}}{_FREE}\b",
    r"\bincre(?:ase|ment)s? (?:the |its )?ref",
)
# Another than the library frees it, or another object is freed.
_OF_OTHERS = _any(
    rf"\b{_CALLER}|\b(?:not|never|until|before|unless|if|old|previous\w*|existing|cop\w+)\b|n't"
)
KEPT = _any(
    r"\boutlives?\b|\bnot (?:be )?copied\b|\b(?:does not|doesn't) (?:make a )?copy\b",
    r"\b(?:must|should|has to|needs to) (?:remain|stay|be kept|exist)\b",
    r"\b(?:must|should|has to|needs to) be (?:valid|alive|available) "
    r"(?:until|as long|for the|while)",
    r"\bkeeps? a (?:pointer|reference)|\bstores? (?:a|the) pointer",
    rf"\bnot be {_FREED} (?:before|until|while)",
)
WRITTEN = _any(
    r"^(?:on (?:success|return),? )?(?:\(?optional\)? )?(?:the |an? )?out(?:put)?\b(?! "
    r"(?:format|file|stream))",
    r"^(?:stores?|returns?|receives?|set to|filled|gets)\b",
    r"\b(?:to|will|which|that) (?:store|receive|hold the res|put|write|return|fill|contain"
    r"|populate)",
    r"\b(?:be|is|are|gets?) (?:set to|stored|written|filled|returned|populated|placed|put)\b",
    r"\b(?:return (?:location|value)|receives|result is|returns the)\b",
)
UPDATED = _any(r"\b(?:on (?:input|entry)|in/out|in,out|updated|must point to|initiali[sz]ed to)\b")
MANY = _any(r"\b(?:array|vector|matrix|elements|entries|at least|list of|\d+ \w+s)\b")


def find(pattern: re.Pattern[str], sentences: Iterable[str]) -> str:
    """The first sentence that says so, in quotes."""
    for sentence in sentences:
        if found := pattern.search(sentence):
            return quoted(sentence, found.start())
    return ""


def freeing(names: Iterable[str], sentences: Iterable[str]) -> str:
    """The first sentence in which the library frees what has one of these names."""
    it = "|".join(map(re.escape, filter(None, names)))
    pattern = _any(
        rf"\b(?:frees|destroys|deletes|will (?:free|destroy|delete)) (?:it|(?:the )?(?:{it}))"
        r"(?:[.,;]|$| (?:once|when|after\w*|later|and|even)\b)"
    )
    return find(pattern, (each for each in sentences if not _OF_OTHERS.search(each)))


def said_of(library: Library, call: Call, place: int | None) -> list[str]:
    """What the comment may be saying of the result or of an output, the surest first."""
    others = {each.name for n, each in enumerate(call.parameters) if n != place and each.name[2:]}
    found = [plain_words(call.about(place).text)]
    for sentence in call.sentences:
        names = set(sentence.replace("(", " ").replace(",", " ").replace(".", " ").split())
        # A shared comment speaks of several functions.
        kin = (n for n in names & library.names if not RELEASES & set(words_of(n)))
        if call.name not in names and any(library.shares_comment(call, n) for n in kin):
            continue
        first = sentence.split()[:2]
        if not (others & set(first) and "return" not in sentence.lower()):
            found.append(sentence)
    return [each for each in found if each]


def said_of_argument(call: Call, place: int) -> list[str]:
    name, first = call.parameters[place].name, int(call.function.role != "method")
    rivals = sum(isinstance(each.type, Pointer) for each in call.parameters[first:])
    is_sole = rivals <= 1 and (place >= first or not rivals)
    found = (each for each in call.sentences if is_sole or name in re.findall(r"\w+", each))
    return [plain_words(call.about(place).text), *found]
