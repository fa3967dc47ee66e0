"""The kinds of call that calls.py times, as Python text that runs among a module's names."""

import re
from dataclasses import dataclass

LARGE_COUNT = 100_000


@dataclass(frozen=True)
class Case:
    name: str
    # The text that is timed.
    statement: str
    # An expression that must be true after one run. `result` is the statement's last value.
    check: str
    # Makes the objects that the statement uses. `n` is the number of items in a large case.
    setup: str = ""
    # nanobind's own text, where it has no equivalent of a feature that ours uses.
    for_nanobind: "Case | None" = None

    @property
    def word(self) -> str:
        """The command-line word that chooses the case."""
        return re.sub(r"\W+", "-", self.name.replace("_", "-").lower())


def _by_reference(name: str, function: str, before: object, after: object) -> Case:
    """nanobind has no `Ref`, so its function takes the old value and returns the new one."""
    call, check = f"{function}(value)", f"result == {after!r}"
    returning = Case(name, call, check, f"value = {before!r}")
    return Case(name, f"{call}; value.value", check, f"value = interop.Ref({before!r})", returning)


_COUNTER = "counter = Counter(7)"
_POINT = "point = Point(1.0, 2.0)"
_CALLBACK = "def double(value): return 2 * value"
_SUBCLASS = """
class Square(Shape):
    def corners(self): return 4
square = Square()
"""
_CATCH = """
try: require_positive(0)
except ValueError as error: message = error.args[0]
"""
_ARRAY = "import numpy; values = numpy.arange(8.0)"

SIMPLE = (
    Case("function", "add(1, 2)", "result == 3"),
    Case("method", "counter.get()", "result == 7", _COUNTER),
    Case("create + destroy", "Counter(7)", "result.get() == 7"),
    Case("string", "length('hello, world')", "result == 12"),
    Case("array", "total(values)", "result == 28.0", _ARRAY),
    Case("third overload", "pick(1.5)", "result == 3"),
)

RICHER = (
    Case("strings in", "count_characters(words)", "result == 16", "words = ['word'] * 4"),
    Case("strings out", "make_words(4)", "result == ['word'] * 4"),
    Case("map out", "make_map(3)", "result == {'10000000': 0, '10000001': 1, '10000002': 2}"),
    Case("structs out", "make_points(4)", "[point.x for point in result] == [0, 1, 2, 3]"),
    Case("optional", "successor(1)", "result == 2"),
    Case("tuple", "swapped((1, 2.5))", "result == (2.5, 1)"),
    Case("variant", "echo(5)", "result == 5"),
    Case("shared_ptr out", "share(7)", "result.value == 7"),
    Case("shared_ptr in", "read_shared(shared)", "result == 7", "shared = share(7)"),
    Case("unique_ptr out", "create(7)", "result.value == 7"),
    Case("std::function", "call_function(double, 4)", "result == 8", _CALLBACK),
    Case("implicit conversion", "centimetres(1.5)", "result == 150"),
    Case("out rule", "halve(8)", "result == 4"),
    Case("override", "count_corners(square)", "result == 4", _SUBCLASS),
    Case("overload by keyword", "area(width=2, height=3)", "result == 6"),
)

FURTHER = (
    Case("nested in", "sum_rows(rows)", "result == 10", "rows = [[1, 2], [3, 4]]"),
    Case("nested out", "make_rows()", "result == [[1, 2], [3, 4]]"),
    Case("map in", "sum_values(entries)", "result == 6", "entries = {'a': 1, 'b': 2, 'c': 3}"),
    # An object can be handed over only once, so the time includes making it.
    Case("unique_ptr in", "consume(create(7))", "result == 7"),
    _by_reference("Ref to a number", "negate", 5, -5),
    _by_reference("Ref to a string", "reverse_text", "hello", "olleh"),
    Case("indexing", "numbers[2]", "result == 3", "numbers = Numbers()"),
    Case("iteration", "sum(numbers)", "result == 10", "numbers = Numbers()"),
    Case("raises rule", "validate(1)", "result is None"),
    # A new observer each time, since an old one already keeps the counter.
    Case("keep_alive rule", "Observer().watch(counter)", "result == 7", _COUNTER),
    Case("buffer rule", "read_bytes(16)", "result == (8, b'x' * 8)"),
    Case("function pointer", "call_pointer(double, 4)", "result == 8", _CALLBACK),
    Case("returned function", "adder(4)", "result == 7", "adder = make_adder(3)"),
    Case("field get", "point.y", "result == 2", _POINT),
    Case("field set", "point.y = 5.0", "point.y == 5", _POINT),
    Case("aggregate by keyword", "Point(x=1.0, y=2.0)", "(result.x, result.y) == (1, 2)"),
    Case("operator", "point + point", "(result.x, result.y) == (2, 4)", _POINT),
    Case("enum", "opposite(side)", "result is Side.right", "side = Side.left"),
    Case("lent reference", "owner.counter()", "result.get() == 7", "owner = Owner()"),
    Case("exception", _CATCH, "message == 'not positive'"),
)

_SUM_OF_INDEXES = "result == n * (n - 1) // 2"

LARGE = (
    Case(
        "many strings in",
        "count_characters(words)",
        "result == 8 * n",
        "words = [str(10_000_000 + index) for index in range(n)]",
    ),
    Case("many strings out", "make_words(n)", "result == ['word'] * n"),
    Case(
        "many structs in",
        "sum_x(points)",
        _SUM_OF_INDEXES,
        "points = [Point(float(index), 0.5) for index in range(n)]",
    ),
    Case("many structs out", "make_points(n)", "[point.x for point in result] == list(range(n))"),
    Case(
        "many map entries in",
        "sum_values(entries)",
        _SUM_OF_INDEXES,
        "entries = {str(10_000_000 + index): index for index in range(n)}",
    ),
    Case(
        "many map entries out",
        "make_map(n)",
        "result == {str(10_000_000 + index): index for index in range(n)}",
    ),
)
