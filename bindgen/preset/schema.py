"""What a preset may say."""

from __future__ import annotations

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_Item = TypeVar("_Item")
# A lone value stands for a list of one.
Many = Annotated[
    list[_Item], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
]
# A parameter's name, or its index.
ParameterName = str | int
Number = Literal[
    "float16", "bfloat16", "float32", "float64", "int8", "int16", "int32", "int64",
    "uint8", "uint16", "uint32", "uint64",
]  # fmt: skip


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class View(_Table):
    type: Literal["bytes", "str"]
    data: str = "data()"
    size: str = "size()"


class Buffer(_Table):
    pointer: ParameterName
    length: ParameterName
    capacity: str | None = None
    used: Literal["return"] | None = None


class Raises(_Table):
    ok: Many[str | int] = []
    check: str | None = None
    message: str | None = None


class Effects(_Table):
    """Everything that rules can say about one declaration."""

    skip: bool = False
    rename: str | None = None
    python: str | None = None
    instantiate: Many[str | int | dict[str, str | int]] = []
    as_: Number | View | None = Field(default=None, alias="as")
    shared: bool = False
    out: Many[ParameterName] = []
    inout: Many[ParameterName] = []
    buffer: Many[Buffer] = []
    owned: Many[ParameterName] = []
    free: str | None = None
    keep_alive: Many[ParameterName] = []
    scoped: Many[ParameterName] = []
    raises: Raises | None = None
    blocking: bool = False
    overridable: bool = False
    signature: str | None = None
    bytes: bool = False
    flags: bool = False
    readonly: bool = False
    nonnull: bool | Many[ParameterName] = False


class RuleTable(Effects):
    match: Many[str] = Field(min_length=1)
    overload: str | None = None
    optional: bool = False


class ModuleTable(_Table):
    name: str | None = None
    version: str | None = None
    headers: Many[str] = []
    inherit: Many[str] = []
    language: Literal["c", "c++"] | None = None
    std: str | None = None
    include_dirs: Many[str] = []
    libraries: Many[str] = []
    library_dirs: Many[str] = []
    pkg_config: Many[str] = []
    sources: Many[str] = []
    compile_args: Many[str] = []
    link_args: Many[str] = []
    scope: Many[str] = []
    cpp: Many[str] = []
    root_namespace: str | None = None
    naming: Literal["keep", "pep8"] | None = None
    check_symbols: bool | None = None


class PresetFile(_Table):
    module: ModuleTable = ModuleTable()
    platform: dict[str, ModuleTable] = {}
    define: dict[str, bool | int | float | str] = {}
    rule: list[RuleTable] = []
