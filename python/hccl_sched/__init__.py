"""Checks Ascend C kernels that use HCCL for hangs and races, on every rank and core, without an NPU.

    report = hccl_sched.check(["kernel.cpp"], platform="a3", ranks=8)
    report.assert_pass()

Each function runs the `hccl-sched` command, so no kernel shares a process with the interpreter.
"""

from ._check import check, sweep
from ._command import Error
from ._fused import Plan, plan, quant_matmul_all_reduce
from ._rank import Rank, Tensor
from ._report import Call, Configuration, Finding, Label, Place, Report, Sweep

__all__ = [
    "Call",
    "Configuration",
    "Error",
    "Finding",
    "Label",
    "Place",
    "Plan",
    "Rank",
    "Report",
    "Sweep",
    "Tensor",
    "check",
    "plan",
    "quant_matmul_all_reduce",
    "sweep",
]
