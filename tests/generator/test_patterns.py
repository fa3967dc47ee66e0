"""The rule matcher, fuzzed against a plain definition of matching."""

import os
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bindgen._preset.patterns import Patterns, normalise

SEEDED = settings(
    max_examples=int(os.environ.get("BINDGEN_TEST_EXAMPLES", 300)),
    derandomize=True,
    deadline=None,
    database=None,
)
WORDS = ["a", "b", "ab", "const", "operator", "\xe9"]
MARKS = ["::", "*", "<", ">", "->", ",", "(", ")", "[", "]", "?", ".", "\\", "&", "+"]
tokens = st.lists(st.sampled_from(WORDS + MARKS + ["*"] * 4), max_size=7)
texts = tokens.map("".join).map(normalise)


@cache
def matches(pattern, name, at=0, place=0):
    if at == len(pattern):
        return place == len(name)
    before = pattern[:at].removesuffix("->")
    in_a_name = before.endswith("operator") and not before[-9:-8].isalnum()
    if pattern[at] == "*" and not in_a_name:
        return any(matches(pattern, name, at + 1, end) for end in range(place, len(name) + 1))
    return name[place : place + 1] == pattern[at] and matches(pattern, name, at + 1, place + 1)


@SEEDED
@given(st.lists(texts, min_size=1, max_size=8), texts, st.data())
def test_the_index_finds_what_trying_each_would(patterns, filling, data):
    # Names made from the patterns come near to matching, which random ones seldom do.
    near = data.draw(st.sampled_from(patterns))
    index = Patterns(patterns)
    for name in (filling, near, near.replace("*", filling), near.replace("*", "")[1:]):
        assert index.matching(name) == {each for each in patterns if matches(each, name)}


@SEEDED
@given(tokens, st.lists(st.sampled_from([" ", "  ", "\t", "\n", "\xa0"]), min_size=8, max_size=8))
def test_the_kind_of_space_does_not_matter(words, spaces):
    spaced = "".join(space + word for space, word in zip(spaces, [*words, ""], strict=False))
    assert normalise(spaced) == normalise(" ".join(words))


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("::ns :: f", "ns::f", True),
        ("Box<unsigned\tint>", "Box<unsigned int>", True),
        ("Box<const ::ns::T &>", "Box<const ns::T&>", True),
        ("P::operator ::ns::T", "P::operator ns::T", True),
        ("P::operator *", "P::operator*", True),
        ("P::operator*", "P::operator+", False),
        ("P::operator->*", "P::operator->", False),
        ("P::operator[]", "P::operator[]", True),
        ("cooperator*", "cooperators", True),
        ("ab*ba", "aba", False),
        ("*a" * 50 + "*b*", "a" * 5000, False),
    ],
    ids=lambda value: str(value)[:24],
)
def test_case(pattern, name, expected):
    assert bool(Patterns([normalise(pattern)]).matching(normalise(name))) == expected
