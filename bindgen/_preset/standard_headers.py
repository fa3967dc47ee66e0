"""Which standard header declares a name."""

from __future__ import annotations

import re
from collections.abc import Collection

from .._toolchain import Language

# Each header, and the names that call for it. Only these are included, since any other could
# declare a name that the library uses for something else.
_C = {
    "stddef.h": r"size_t|ptrdiff_t|NULL|offsetof|wchar_t|max_align_t",
    "stdint.h": r"u?int(_least|_fast)?(\d+|ptr|max)_t|U?INT(\d+|PTR|MAX)_(MIN|MAX|C)|SIZE_MAX",
    "inttypes.h": r"(PRI|SCN)[diouxX](\d+|PTR|MAX)",
    "stdbool.h": r"bool|true|false",
    "stdarg.h": r"va_(list|start|arg|end|copy)",
    "stdio.h": r"FILE|fpos_t|EOF|BUFSIZ|std(in|out|err)|v?(f|s|sn)?printf|f(puts|read|write)",
    "stdlib.h": r"(m|c|re)alloc|free|abort|exit|l?abs|ato[fil]|strto(d|u?ll?)|qsort|getenv",
    "string.h": r"mem(cpy|move|set|cmp|chr)|str(len|n?cpy|n?cmp|n?cat|r?chr|str|dup|error)",
    "math.h": r"(sqrt|pow|exp|log|a?(sin|cos|tan)|atan2|floor|ceil|fabs|fmod|round)f?|M_PI|NAN",
    "limits.h": r"(U?(CHAR|SHRT|INT|L?LONG)|PATH)_(MIN|MAX)|CHAR_BIT",
    "float.h": r"(FLT|L?DBL)_(MIN|MAX|EPSILON)",
    "assert.h": r"assert",
    "errno.h": r"errno",
    "setjmp.h": r"(sig)?jmp_buf",
    "time.h": r"time_t|clock_t|tm|timespec",
    "wchar.h": r"wint_t|mbstate_t",
    "sys/types.h": r"(ssize|off|pid|mode|[ug]id|dev|ino|caddr)_t|u_(char|short|int|long|int\d+_t)",
    "sys/time.h": r"timeval|fd_set",
    "sys/socket.h": r"socklen_t|sa_family_t|sockaddr(_storage)?",
    "netinet/in.h": r"in6?_addr(_t)?|sockaddr_in6?",
    "pthread.h": r"pthread_(\w+_)?t",
}
_SELF_NAMED = (
    "any array atomic bitset chrono complex deque exception expected filesystem forward_list list "
    "mutex optional span string string_view thread tuple variant vector"
)
_CPP = {
    **{name: name for name in _SELF_NAMED.split()},
    **{name: f"(multi)?{name}" for name in ("map", "set")},
    **{f"unordered_{name}": f"unordered_(multi)?{name}" for name in ("map", "set")},
    "cstddef": r"std|size_t|ptrdiff_t|nullptr_t|byte",
    "cstdint": _C["stdint.h"],
    "cstring": _C["string.h"],
    "algorithm": r"min|max|sort|find(_if)?|copy|fill",
    "functional": r"function|hash",
    "limits": r"numeric_limits",
    "memory": r"(shared|unique|weak)_ptr|make_(shared|unique)",
    "iostream": r"(basic_)?(i|o|io)stream|cout|cerr|endl",
    "sstream": r"(basic_)?[io]?stringstream",
    "stdexcept": r"(runtime|logic)_error|invalid_argument|out_of_range",
    "utility": r"pair|make_pair|move|forward|swap",
}


def declaring(names: Collection[str], language: Language) -> list[str]:
    known = _C | _CPP if language == "c++" else _C
    return [
        header
        for header, pattern in known.items()
        if any(re.fullmatch(pattern, name) for name in names)
    ]
