"""Broadcast ops, reductions and ring collectives on NumPy, PyTorch and DLPack arrays."""

from ringops._custom import ReductionFunction
from ringops._dist import DistMatrix, Grid
from ringops._errors import CollectiveError, CollectiveTimeout, MismatchError, PeerLostError
from ringops._group import Group
from ringops._join import init
from ringops._operators import Operator, OperatorTraits
from ringops._ops import (
    add,
    add_backward,
    div,
    div_backward,
    mul,
    mul_backward,
    sub,
    sub_backward,
)
from ringops._plain import reduce
from ringops._received import Status
from ringops._reduce import reduce_workspace_bytes
from ringops._registry import create_operator, register_operator
from ringops._request import Request
from ringops._runtime import get_num_threads, info, set_num_threads
from ringops._spawn import spawn

__all__ = [
    "CollectiveError",
    "CollectiveTimeout",
    "DistMatrix",
    "Grid",
    "Group",
    "MismatchError",
    "Operator",
    "OperatorTraits",
    "PeerLostError",
    "ReductionFunction",
    "Request",
    "Status",
    "add",
    "add_backward",
    "create_operator",
    "div",
    "div_backward",
    "get_num_threads",
    "info",
    "init",
    "mul",
    "mul_backward",
    "reduce",
    "reduce_workspace_bytes",
    "register_operator",
    "set_num_threads",
    "spawn",
    "sub",
    "sub_backward",
]
