"""Makes header text safe to print inside Python."""

from __future__ import annotations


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
    first, *rest = text.split("\n")
    return "\n".join([first, *(f"    {line}" if line else line for line in rest)])
