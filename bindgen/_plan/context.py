"""What all parts of the planner share: the catalogue that converters consult, and the output."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from .._converters import find_converter
from .._converters.base import ADDRESS, BoundRecord, Converter, UnsupportedError, Use, slug
from .._diagnostics import Location, error
from .._model.declarations import Declaration, Model, Trait
from .._model.types import Pointer, RecordType, Signature, Type
from .._preset.schema import View
from .adapters import adapter_support
from .effects import RuleBook
from .layout import Layout
from .naming import Names
from .output import Entry, Plan, Refusal, Shim, Status, Support


class Context:
    def __init__(
        self,
        model: Model,
        book: RuleBook,
        layout: Layout,
        plan: Plan,
        refused: Mapping[str, Refusal],
    ) -> None:
        self.model = model
        self.book = book
        self.layout = layout
        self.plan = plan
        self.cpp = model.language == "c++"
        self.refused = refused
        # What wrappers have turned out to need, each in order of first use.
        self.used_records: dict[str, None] = {}
        self.callers: dict[str, tuple[Type, Signature]] = {}
        self._codec_names: dict[str, str] = {}
        self._codecs = Names()
        self._converters: dict[tuple[str, Type, Use], Converter] = {}
        self.rule_in_force: Location | None = None

    def report(self, declaration: Declaration, status: Status, reason: str = "") -> None:
        name = declaration.qualified[0]
        if not declaration.name:
            used = getattr(declaration, "target", None)
            name = f"using namespace {'::'.join(used)}" if used is not None else f"enum of {name}"
        if declaration.instance and not name.endswith(">"):
            name += f"<{declaration.instance.written}>"
        reason = reason or self.layout.notes.get(id(declaration), "")
        self.plan.entries.append(
            Entry(name, declaration.kind, declaration.location, status, reason)
        )

    @contextmanager
    def attempt(self, declaration: Declaration | None) -> Iterator[None]:
        """Undoes what was planned within, and reports why, if it proves unsupported."""
        plan = self.plan
        tables: Sequence[dict[str, object]] = (
            plan.shims, plan.supports, plan.codecs, self.callers, self.used_records,
            self._codec_names, self._converters,
        )  # type: ignore[assignment]  # fmt: skip
        sizes = list(map(len, tables))
        try:
            yield
        except UnsupportedError as reason:
            for table, size in zip(tables, sizes, strict=True):
                while len(table) > size:
                    table.popitem()
            if declaration is not None:
                self.report(
                    declaration, "skipped" if reason.harmless else "unsupported", str(reason)
                )

    def add(self, code: Shim | Support) -> str:
        """Returns how Python calls it."""
        if refusal := self.refused.get(code.symbol):
            if code.rule and not (refusal.not_exported and isinstance(code, Shim)):
                raise error(f"this rule cannot be compiled: {refusal.reason}", code.rule)
            raise UnsupportedError(refusal.reason, harmless=refusal.not_exported)
        if isinstance(code, Shim):
            self.plan.shims[code.symbol] = code
        else:
            self.plan.supports[code.symbol] = code
        return f"_lib.{code.symbol}"

    def add_if_accepted(self, code: Shim) -> str | None:
        return None if code.symbol in self.refused else self.add(code)

    def helper_symbol(self, verb: str, subject: object) -> str:
        """The same for every plan of these headers, so that a refusal can be remembered."""
        checksum = zlib.crc32(str(subject).encode("utf-8", "surrogateescape"))
        return f"bindgen_{verb}_{slug(subject)[:40]}_{checksum:08x}"

    def convert(self, type_: Type, use: Use) -> Converter:
        # Equal types may be spelled differently.
        key = repr(type_), type_, use
        if key not in self._converters:
            self._converters[key] = find_converter(type_, use, self)
        return self._converters[key]

    def codec(self, type_: Type, expression: str) -> str:
        if expression not in self._codec_names:
            name = self._codecs.claim(f"_as_{slug(type_)[:40].rstrip('_')}")
            self._codec_names[expression] = name
            self.plan.codecs[name] = expression
        return self._codec_names[expression]

    def record(self, key: str) -> BoundRecord:
        self.used_records[key] = None
        return self.layout.records[key]

    def mapping(self, key: str) -> str | View | None:
        return self.book.of(self.model.records[key]).as_

    def enum(self, key: str) -> str | None:
        return self.layout.enums.get(key)

    def can_be_supplied(self, key: str) -> bool:
        return key not in self.layout.unobtainable

    def view_codec(self, type_: Type, view: View) -> str:
        symbol = self.helper_symbol("view", type_)
        lines = (
            f"struct {symbol} {{",
            f"  using Type = {type_};",
            "  static Type read(bindgen::Reader& in) { return bindgen::make_view<Type>(in); }",
            "  static void write(bindgen::Writer& out, const Type& view) {",
            f"    bindgen::Text<std::string>::span(out, view.{view.data}, view.{view.size});",
            "  }",
            "};",
        )
        assert isinstance(type_, RecordType)
        rule = self.book.where(self.model.records[type_.key], "as_")
        if not self.cpp:
            raise error("a view class needs C++", rule, 'set language = "c++"')
        self.add(Support(symbol, lines, rule))
        return symbol

    def releaser(self, pointer: Pointer, function: str | None) -> str | None:
        rule = self.rule_in_force
        if isinstance(pointer.target, RecordType):
            record = self.model.records[pointer.target.key]
            if function is None and (function := self.book.of(record).free):
                rule = self.book.where(record, "free")
            if function is None and Trait.DESTRUCTIBLE not in record.traits:
                hint = "name the function that releases it with `free`"
                raise error(f"an owned {record.qualified[0]} cannot be destroyed", rule, hint)
        if function is None:
            return None
        symbol = self.helper_symbol("release", f"{function} {pointer.target.plain()}")
        callee = "__builtin_free" if function == "free" else function
        body: tuple[str, ...] = (f"{callee}(({Pointer(pointer.target.plain())})object);",)
        if not self.cpp:
            strict = '#pragma GCC diagnostic error "-Wincompatible-pointer-types"'
            body = ("#pragma GCC diagnostic push", strict, *body, "#pragma GCC diagnostic pop")
        return self.add(Shim(symbol, "void", ((ADDRESS, "object"),), body, rule))

    def caller(self, callable_: Type, signature: Signature) -> str:
        name = self.helper_symbol("call", callable_).removeprefix("bindgen")
        self.callers[name] = callable_, signature
        return name

    def adapter(self, signature: Signature, result: Converter, parameters: list[Converter]) -> str:
        symbol = self.helper_symbol("adapt", signature)
        support, shim = adapter_support(symbol, signature, result, parameters, self.cpp)
        self.add(support)
        return self.add(shim)
