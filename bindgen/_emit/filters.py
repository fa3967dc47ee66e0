"""Jinja filters that keep text from headers and presets from becoming code."""

from __future__ import annotations

import math
import re

_C_ESCAPES = {
    **{byte: f"\\{byte:03o}" for byte in range(256) if not 32 <= byte < 127},
    # A question mark could start a trigraph.
    **{ord(character): f"\\{character}" for character in '\\"?'},
    ord("\n"): "\\n",
}


def docstring(text: str) -> str:
    escaped = "".join(
        character if character.isprintable() or character == "\n" else repr(character)[1:-1]
        for character in text.replace("\\", "\\\\").expandtabs(4)
    )
    # A quote is harmless unless it could join the closing three, or make three of its own.
    if '"""' in escaped or escaped.endswith('"'):
        escaped = escaped.replace('"', '\\"')
    return f'"""{escaped}\n"""' if "\n" in escaped else f'"""{escaped}"""'


def indented(text: str) -> str:
    """Indents all but the first line. Jinja's own filter also breaks lines at other characters."""
    return re.sub(r"\n(?=[^\n])", "\n    ", text.rstrip("\n"))


def _is_finite(value: object) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def literal(value: object) -> str:
    return repr(value) if _is_finite(value) else f'float("{value}")'


def plain_literal(value: object) -> str:
    """One that is ASCII and needs no call, or else an ellipsis."""
    return ascii(value) if _is_finite(value) else "..."


def c_string(text: str) -> str:
    return f'"{text.encode("utf-8", "surrogateescape").decode("latin-1").translate(_C_ESCAPES)}"'


def c_integer(number: int) -> str:
    if number == -(2**63):
        return "INT64_MIN"
    return f"{number:d}{'u' * (number >= 2**63)}"


def without_directives(header: str) -> str:
    """cffi's parser has no preprocessor."""
    return re.sub(r"^#.*\n", "", header, flags=re.MULTILINE)
