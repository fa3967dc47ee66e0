"""Run-time support of a generated package. Nothing here is public: see `interop`."""

from __future__ import annotations

from operator import index as index

from .arrays import Tensor as Tensor
from .callbacks import Function as Function
from .callbacks import FunctionPointer as FunctionPointer
from .callbacks import Signature as Signature
from .callbacks import Updated as Updated
from .calls import alias_module as alias_module
from .calls import call_variadic as call_variadic
from .calls import cast as cast
from .calls import check_index as check_index
from .calls import check_same_length as check_same_length
from .calls import check_status as check_status
from .calls import checked as checked
from .calls import close as close
from .calls import disown as disown
from .calls import iterate as iterate
from .calls import new_arena as new_arena
from .calls import no_default as no_default
from .calls import public as public
from .calls import share_symbols as share_symbols
from .classes import Class as Class
from .codec import ffi as ffi
from .common import ConstError as ConstError
from .common import Ref as Ref
from .common import StatusError as StatusError
from .containers import Complex as Complex
from .containers import Dict as Dict
from .containers import Duration as Duration
from .containers import List as List
from .containers import Nothing as Nothing
from .containers import Optional as Optional
from .containers import SetOf as SetOf
from .containers import Tuple as Tuple
from .containers import Variant as Variant
from .containers import snapshot as snapshot
from .entries import add_entries as add_entries
from .errors import pending as pending
from .errors import raise_pending as raise_pending
from .fixed_arrays import ArrayView as ArrayView
from .fixed_arrays import CharArray as CharArray
from .fixed_arrays import FixedArray as FixedArray
from .hints import TYPE_CHECKING as TYPE_CHECKING
from .hints import Any
from .hints import LazyModule as LazyModule
from .hints import NumberArray as NumberArray
from .hooks import census_of as census_of
from .hooks import connect as connect
from .instances import ConstReference as ConstReference
from .instances import Owned as Owned
from .instances import Pointer as Pointer
from .instances import Reference as Reference
from .instances import Released as Released
from .instances import Shared as Shared
from .instances import Unique as Unique
from .instances import Value as Value
from .objects import Error as Error
from .objects import Native as Native
from .objects import Object as Object
from .objects import assigned as assigned
from .objects import copied as copied
from .objects import keep_as as keep_as
from .objects import keep_with as keep_with
from .objects import lenders as lenders
from .objects import refuse_construction as refuse_construction
from .objects import until_assigned as until_assigned
from .objects import with_kept as with_kept
from .overloads import DEFAULT as DEFAULT
from .overloads import Anything as Anything
from .overloads import Overload as Overload
from .overloads import Overloads as Overloads
from .overloads import count_given as count_given
from .overrides import Virtual as Virtual
from .overrides import bypass as bypass
from .overrides import link_overrides as link_overrides
from .overrides import link_words as link_words
from .overrides import refuse_slicing as refuse_slicing
from .pointers import Buffer as Buffer
from .pointers import CharBuffer as CharBuffer
from .pointers import Freed as Freed
from .pointers import NumberRef as NumberRef
from .pointers import Span as Span
from .refs import MessageRef as MessageRef
from .refs import PointerRef as PointerRef
from .scalars import Bool as Bool
from .scalars import BrainHalf as BrainHalf
from .scalars import Character as Character
from .scalars import ComplexElement as ComplexElement
from .scalars import Enum as Enum
from .scalars import Float as Float
from .scalars import Half as Half
from .scalars import Integer as Integer
from .scalars import Integer128 as Integer128
from .scalars import IntEnum as IntEnum
from .streams import InputStream as InputStream
from .streams import OutputStream as OutputStream
from .strings import CString as CString
from .strings import FilePath as FilePath
from .strings import String as String
from .strings import WideCString as WideCString
from .strings import WideString as WideString
from .templates import FunctionTemplate as FunctionTemplate
from .templates import Template as Template
from .variables import Variable as Variable
from .variables import expose_variables as expose_variables

if TYPE_CHECKING:
    from typing import TypeAlias

NULL = ffi.NULL


# Python 3.11 has no type for the buffer protocol, and cffi has none for its pointers.
Array: TypeAlias = Any
CPointer: TypeAlias = Any
