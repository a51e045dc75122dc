"""Compiles a program for this processor, or loads it from the cache, and runs it on arrays."""

import ctypes
import functools
import sys
from collections.abc import Callable
from threading import Lock

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.kernels import cache
from volfit.kernels.derivatives import differentiate
from volfit.kernels.elementary import fold_logs
from volfit.kernels.program import Program

LANES = 8 if llvm.get_host_cpu_features().get("avx512f") else 4

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 2, *[ctypes.c_void_p] * 5)
_COMPILING = Lock()
_DEEPEST = 10_000


class Kernel:
    """New code is kept only once it has passed `verify`, which raises if it is wrong.

    A formula that was traced wrongly could have the graph of a kernel that is already kept, so
    one that is not `trusted` is verified each time that it is loaded.
    """

    def __init__(
        self,
        program: Program,
        on_compile: Callable[[], None] = lambda: None,
        verify: Callable[["Kernel"], None] = lambda kernel: None,
        trusted: bool = True,
    ) -> None:
        self.inputs, self.columns = len(program.inputs), program.columns
        self._same_inputs = program.same_inputs
        self.outputs, self.traces = program.width(program.outputs), program.width(program.traces)
        with _COMPILING:
            machine = _target_machine()
            key = cache.checksum(_host() + program.fingerprint()).hex()
            if (code := (kept := cache.load(key))) is None:
                on_compile()
                code = _compile(program, machine)
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
            self.address: int = self._engine.get_function_address("kernel")
        self._function = _SIGNATURE(self.address)
        if not (kept and trusted):
            verify(self)
        if not kept:
            cache.save(key, code)

    def __call__(
        self, inputs: Array, data: Array, series: Array | None = None
    ) -> tuple[Array, Array]:
        """outputs[job, :] and traces[job, trace, day], from inputs[job, :].

        data is [series, column, day]. A job reads the series of its own number, unless told.
        """
        jobs, days = len(data if self._same_inputs else inputs), data.shape[2]
        arrays = (
            np.ascontiguousarray(inputs, float),
            np.arange(jobs, dtype=np.int64) if series is None else series.astype(np.int64),
            np.ascontiguousarray(data, float),
            outputs := np.empty((jobs, self.outputs)),
            traces := np.empty((jobs, self.traces, days)),
        )
        # Compiled code checks nothing.
        assert days and inputs.shape[1] == self.inputs and data.shape[1] == self.columns
        assert jobs <= len(data) if series is None else (series < len(data)).all()
        if jobs:
            self._function(jobs, days, *[array.ctypes.data for array in arrays])
        return outputs, traces


def _compile(program: Program, machine: llvm.TargetMachine) -> bytes:
    from volfit.kernels.emitter import emit

    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, _DEEPEST))  # the passes recurse down the graph
    try:
        module = llvm.parse_assembly(emit(fold_logs(differentiate(program))))
    except RecursionError:
        raise SettingError("The formula has too many steps in a row to be compiled.") from None
    finally:
        sys.setrecursionlimit(usual)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return machine.emit_object(module)


def _target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
    )


@functools.cache
def _host() -> bytes:
    """What, besides the program and our own sources, shapes the compiled code."""
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return repr((llvmlite.__version__, llvm.get_process_triple(), processor)).encode()
