"""What the preset's rules say of each declaration."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from .._diagnostics import (
    INTERNAL_ERROR,
    MAX_PROBLEMS,
    BindgenError,
    Location,
    Problem,
    Problems,
    error,
    suggest,
)
from .._model.declarations import (
    Alias,
    Declaration,
    Enum,
    Field,
    Function,
    Model,
    Record,
    Template,
    Variable,
)
from .._model.types import EnumType, Pointer, RecordType
from .._preset.rules import Rule, Rules, combine, origin
from .._preset.schema import Buffer, Effects, RuleTable
from .fitting import fits, has_name
from .free_patterns import FreePatterns
from .selectors import selects

# Given for a typedef, these still mean the type that it names.
_OF_THE_TYPE = {
    "as_", "shared", "free", "dispose", "overridable", "flags", "borrows", "methods", "buffer",
    "user_data", "noreturn", "extend",
}  # fmt: skip
# Likewise for a typedef of a pointer, if the rule names it with no wildcard.
_OF_THE_HANDLE = {"free", "borrows", "methods", "buffer", "user_data", "noreturn"}
# Given for a class, these mean its constructors.
_OF_CONSTRUCTORS = {"keep_alive", "adopts", "scoped", "nonnull", "buffer"}
_NEEDS: dict[str, tuple[tuple[type[Declaration], ...], str]] = {
    "instantiate": ((Template,), "template"),
    "flags": ((Enum, Alias), "enum"),
    **dict.fromkeys(
        ("as_", "array", "when", "shared", "overridable", "methods"),
        ((Record, Alias, Template), "class"),
    ),
    **dict.fromkeys(
        ("out", "inout", "owned", "raises", "setjmp"), ((Function, Template), "function")
    ),
    "min_length": ((Function, Template), "function"),
    **dict.fromkeys(
        ("noreturn", "user_data"),
        ((Function, Template, Record, Field, Variable), "function, struct or field"),
    ),
    "signature": ((Function,), "function-like macro"),
}


def overload_spellings(function: Function) -> list[str]:
    """The ways to write its parameter list: qualified or not, with typedefs or without."""
    types = [parameter.type for parameter in function.parameters]
    lists = [", ".join(map(str, types)), function.written_parameters]
    bare = [
        text.replace("struct ", "").replace("class ", "").replace("enum ", "") for text in lists
    ]
    spellings = [f"({text})" for text in (*lists, *bare)] + ["(void)"] * (not types)
    return spellings + [f"{text} const" for text in spellings if function.const]


class RuleBook:
    def __init__(self, model: Model, rules: Rules) -> None:
        self._model = model
        self._rules = rules
        self.problems = Problems(model.problems)
        self._applying: dict[int, list[Rule]] = {}
        self._effects: dict[int, Effects] = {}
        self._parameter_names: dict[Rule, set[str]] = {}
        through_aliases: dict[str, list[Rule]] = defaultdict(list)
        through_pointers: dict[str, list[Rule]] = defaultdict(list)
        for each in model.declarations:
            overloads = (
                overload_spellings(each)
                if isinstance(each, Function) and rules.rules
                else getattr(each, "overloads", ())
            )
            names = each.qualified
            if each.instance and not isinstance(each, Record):
                names = (*names, f"{names[0]}<{each.instance.written}>")
            names = (*names, *getattr(each, "aliases", ()))
            applying = rules.applying(names, overloads, partial(selects, declaration=each))
            unmet = each.unmet_rules if isinstance(each, Record) else frozenset()
            applying = self._applying[id(each)] = [r for r in applying if r.location not in unmet]
            if isinstance(each, Alias) and isinstance(each.target, RecordType | EnumType):
                through_aliases[each.target.key] += applying
            elif isinstance(each, Alias) and isinstance(each.target, Pointer):
                key = getattr(each.target.target, "key", "")
                through_pointers[key] += [rule for rule in applying if each.name in rule.patterns]
        for each in model.declarations:
            if isinstance(each, Record | Enum):
                self._borrow(each, through_aliases[each.key], _OF_THE_TYPE)
                self._borrow(each, through_pointers[each.key], _OF_THE_HANDLE)
        for each in model.declarations:
            if isinstance(each, Function) and each.role == "constructor" and each.owner:
                of_class = self._applying[id(model.records[each.owner])]
                known = {parameter.name for parameter in each.parameters}
                fitting = [rule for rule in of_class if known.issuperset(_named_parameters(rule))]
                self._borrow(each, fitting, _OF_CONSTRUCTORS)
        for each in model.declarations:
            if isinstance(each, Field) and each.counted_by and each.owner:
                self._count(model.records[each.owner], each, each.counted_by)
        self._matched: dict[Rule, list[Declaration]] = defaultdict(list)
        for each in model.declarations:
            for rule in self._applying[id(each)]:
                self._matched[rule].append(each)
        patterns = FreePatterns(model, self.problems)
        for each in model.declarations:
            written = self._applying[id(each)]
            resolved = self._applying[id(each)] = patterns.resolved(each, written)
            self._matched |= {r: self._matched[w] for r, w in zip(resolved, written, strict=True)}

    def _count(self, record: Record, field: Field, length: str) -> None:
        """A `counted_by` attribute says what a `buffer` rule would."""
        buffer = Buffer(pointer=field.name, length=length)
        table = RuleTable(match=[record.qualified[0]], buffer=[buffer], optional=True)
        self._applying[id(record)].insert(0, Rule(table, field.location, inherited=True))

    def _borrow(self, declaration: Declaration, rules: list[Rule], keys: set[str]) -> None:
        own = self._applying[id(declaration)]
        for rule in rules:
            is_unmet = rule.location in getattr(declaration, "unmet_rules", ())
            if rule not in own and not is_unmet and (given := rule.table.model_fields_set & keys):
                values = {key: getattr(rule.table, key) for key in given}
                table = type(rule.table).model_construct(match=rule.table.match, **values)
                own.insert(0, Rule(table, rule.location, rule.inherited))

    def of(self, declaration: Declaration) -> Effects:
        if id(declaration) not in self._effects:
            self._effects[id(declaration)] = combine(self._applying[id(declaration)])
        return self._effects[id(declaration)]

    def has_rules(self, declaration: Declaration) -> bool:
        return bool(self._applying[id(declaration)])

    def is_named(self, declaration: Declaration) -> bool:
        """Whether some rule matches it without a wildcard."""
        rules = self._applying[id(declaration)]
        return any(name in rule.patterns for rule in rules for name in declaration.qualified)

    def rule(self, declaration: Declaration, key: str) -> Rule:
        return origin(self._applying[id(declaration)], key)

    def setting(self, declaration: Declaration, key: str) -> list[Rule]:
        """Those of its rules that set `key`, the last first."""
        rules = reversed(self._applying[id(declaration)])
        return [rule for rule in rules if key in rule.table.model_fields_set]

    def matched_by(self, rule: Rule) -> list[Declaration]:
        return self._matched[rule]

    def rules_with(self, declaration: Declaration, key: str) -> list[Rule]:
        return [r for r in self._applying[id(declaration)] if key in r.table.model_fields_set]

    def parameter_names(self, rule: Rule) -> set[str]:
        """Those of all the functions that it matches."""
        if rule not in self._parameter_names:
            lists = (getattr(each, "parameters", ()) for each in self._matched[rule])
            self._parameter_names[rule] = {each.name for listed in lists for each in listed}
        return self._parameter_names[rule]

    def is_for_many(self, rule: Rule) -> bool:
        """Whether it may pass over a declaration that it does not fit."""
        is_optional = rule.table.optional or rule.inherited
        return is_optional or len(rule.patterns) != 1 or "*" in rule.patterns[0]

    def where(self, declaration: Declaration, key: str) -> Location:
        return self.rule(declaration, key).location

    def complain(
        self, declaration: Declaration, key: str, message: str, hint: str = ""
    ) -> BindgenError:
        return error(f"{declaration.qualified[0]}: {message}", self.where(declaration, key), hint)

    def is_broad(self, function: Function, key: str, entry: object) -> bool:
        """Whether an entry that does not fit came from a rule for many, and so is passed over."""
        for rule in self._applying[id(function)]:
            given = getattr(rule.table, key)
            if isinstance(given, list) and entry in given:
                is_named = not set(function.qualified).isdisjoint(rule.patterns)
                if (
                    is_named
                    and has_name(function, entry)
                    and len(self._matched[rule]) == len(rule.patterns)
                ):
                    return False
                others = (each for each in self._matched[rule] if isinstance(each, Function))
                return rule.table.optional or any(fits(each, key, entry) for each in others)
        return False

    def of_namespace(self, namespace: tuple[str, ...]) -> list[Rule]:
        return self._rules.applying(["::".join(namespace)])

    def of_enumerator(self, enum: Enum, name: str) -> list[Rule]:
        if not enum.name:
            return []
        outer = enum.qualified[0].rpartition("::")[0]
        names = [f"{enum.qualified[0]}::{name}", *[f"{outer}::{name}"] * (not enum.scoped)]
        return self._rules.applying(names)

    def check_layout(self, record: Record) -> None:
        number = self.of(record).as_
        if (
            record.conversion is None
            and isinstance(number, str)
            and not number.endswith(str(8 * (record.size or 0)))
        ):
            raise self.complain(record, "as_", f"it has {record.size} bytes, unlike a {number}")

    def _misplaced_keys(self) -> list[Problem]:
        """Keys that do nothing for any of the declarations that their rule matches."""
        matched = self._matched
        problems = []
        failed = {each.location for each in self._model.problems}
        for rule in (each for each in self._rules.rules if each.location not in failed):
            for key in sorted(rule.table.model_fields_set & _NEEDS.keys()):
                kinds, noun = _NEEDS[key]
                fits = not matched[rule] or any(isinstance(each, kinds) for each in matched[rule])
                if not (fits or rule.table.optional or rule.inherited):
                    name = matched[rule][0].qualified[0]
                    message = f"`{key.rstrip('_')}` does not apply: {name} is no {noun}"
                    problems.append(Problem(message, rule.location))
        return problems

    def check(self) -> None:
        """Raises all that is wrong with the rules."""
        # What an internal error has cost may be just what a rule is for.
        reasons = (getattr(each, "reason", "") for each in self._model.declarations)
        if not any(reason.startswith(INTERNAL_ERROR) for reason in reasons):
            self.problems.found |= dict.fromkeys(self._idle_rules())
        self.problems.check()

    def _idle_rules(self) -> list[Problem]:
        names = {name for each in self._model.declarations for name in each.qualified}
        problems = self._misplaced_keys()
        # Each takes a look at every name, for a suggestion.
        for rule, pattern in self._rules.unused()[: MAX_PROBLEMS + 1]:
            named = [
                each
                for each in self._model.declarations
                if isinstance(each, Function) and pattern in rule.matching(each.qualified)
            ]
            if rule.table.overload and named:
                listed = ", ".join(f"({each.written_parameters})" for each in named)
                message = f"{pattern} has no overload {rule.table.overload}"
                problems.append(Problem(message, rule.location, f"it has {listed}"))
            elif rule.selects_by_type and named:
                shown = f"{named[0].written_result} {named[0].name}({named[0].written_parameters})"
                message = f"{pattern!r} matches no function with those types"
                problems.append(Problem(message, rule.location, f"one that it names is {shown}"))
            else:
                hint = suggest(pattern, names)
                problems.append(Problem(f"{pattern!r} matches nothing", rule.location, hint))
        for rule, pattern in self._rules.unused_exceptions()[: MAX_PROBLEMS + 1]:
            message = f"the exception {pattern!r} is to nothing that the rule matches"
            problems.append(Problem(message, rule.location, suggest(pattern, names)))
        return problems


def _named_parameters(rule: Rule) -> list[object]:
    table = rule.table
    listed = [
        *table.keep_alive,
        *table.adopts,
        *table.scoped,
        *(each.pointer for each in table.buffer),
    ]
    return [name for name in listed if isinstance(name, str)]
