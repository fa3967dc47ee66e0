"""Native functions that stand in front of a libffi closure which cannot take their arguments."""

from __future__ import annotations

from .._converters.base import ADDRESS, Converter
from .._model.types import Signature, Void
from .output import Shim, Support


def adapter_support(
    symbol: str, signature: Signature, result: Converter, parameters: list[Converter], cpp: bool
) -> tuple[Support, Shim]:
    names = [f"a{place}" for place in range(len(parameters))]
    declared = [
        type_.declare(name) for type_, name in zip(signature.parameters, names, strict=True)
    ]
    moved = [f"std::forward<decltype({name})>({name})" if cpp else name for name in names]
    words = ", ".join(each.convert(name) for each, name in zip(parameters, moved, strict=True))
    closure = (
        f"(({result.word} (*)({', '.join(each.word for each in parameters) or 'void'}))closure)"
    )
    returned = (
        f"__typeof__({signature.result})" if not cpp else f"bindgen::Same<{signature.result}>"
    )
    if isinstance(signature.result, Void):
        body = [f"{closure}({words});"]
    else:
        zero = f"bindgen::zero<{returned}>()" if cpp else f"({returned}){{0}}"
        body = [f"{result.word} word = {closure}({words});"]
        body += [] if result.direct else [f"if (!word) return {zero};"]
        body += [f"return {result.convert('word')};"]
    returns = "" if isinstance(signature.result, Void) else "return "
    forwarded = ", ".join([f"{symbol}_slots[n]", *moved])
    lines = (
        f"static {ADDRESS} {symbol}_slots[BINDGEN_SLOT_COUNT];",
        f"static {returned} {symbol}_forward({', '.join([f'{ADDRESS} closure', *declared])}) {{",
        *(f"  {line}" for line in body),
        "}",
        f"#define BINDGEN_ADAPTER(n) static {returned} {symbol}_##n"
        f"({', '.join(declared) or 'void'}) {{ {returns}{symbol}_forward({forwarded}); }}",
        "BINDGEN_EACH_SLOT(BINDGEN_ADAPTER)",
        "#undef BINDGEN_ADAPTER",
        f"#define BINDGEN_ADAPTER(n) ({ADDRESS})&{symbol}_##n,",
        f"static const {ADDRESS} {symbol}_adapters[] = {{BINDGEN_EACH_SLOT(BINDGEN_ADAPTER)}};",
        "#undef BINDGEN_ADAPTER",
    )
    swap = (f"return bindgen_swap_slot({symbol}_slots, {symbol}_adapters, old, closure);",)
    shim = Shim(symbol, ADDRESS, ((ADDRESS, "old"), (ADDRESS, "closure")), swap)
    return Support(f"{symbol}_slots", lines), shim
