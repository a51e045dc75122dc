"""Writes a program as LLVM code, with one job in each lane of a vector.

A recursion cannot be vectorised along time, but different starts, series or windows can run side
by side. Lanes never mix, so a job's result does not depend on its neighbours. The function is

    void kernel(jobs, days, inputs[job, :], series[job], data[series, column, day],
                outputs[job, :], traces[job, trace, day])
"""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir

from volfit.kernels.elementary import spell_exp, spell_log
from volfit.kernels.formula import Expr
from volfit.kernels.program import STEP, Loop, Program

_INTEGER, _DOUBLE = ir.IntType(64), ir.DoubleType()
_FUSED = ("contract", "nsz")
_MANTISSA_BITS, _BITS_OF_ONE, _BITS_OF_2_TO_52 = 2**52 - 1, 1023 << 52, 1075 << 52


def emit(program: Program) -> str:
    """LLVM assembly for a program whose derivatives are already spelt out."""
    return str(_Emitter(program).module)


class _Emitter:
    def __init__(self, program: Program) -> None:
        self.program, self.states = program, program.states
        self.module = ir.Module()
        self.real = ir.VectorType(_DOUBLE, program.lanes)
        self.whole = ir.VectorType(_INTEGER, program.lanes)
        doubles, integers = _DOUBLE.as_pointer(), _INTEGER.as_pointer()
        signature = [_INTEGER, _INTEGER, doubles, integers, doubles, doubles, doubles]
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), signature), "kernel")
        jobs, self.days, self.inputs, series, self.data, outputs, self.traces = function.args
        self.code = code = ir.IRBuilder(function.append_basic_block())
        self.values: dict[Expr, ir.Value] = {}

        results = [out for out in program.outputs if isinstance(out, Expr)]
        self.traced = [out for out in program.traces if isinstance(out, Expr)]
        self.results_of: dict[Loop, list[Expr]] = {}
        for node in self.states.reachable([*results, *self.traced]):
            if node.op in ("sum", "last"):
                self.results_of.setdefault(node.label, []).append(node)

        with self._counting(jobs, program.lanes) as first_job:
            # Spare lanes repeat the last job.
            self.jobs = [
                self._lesser(code.add(first_job, _INTEGER(lane)), code.sub(jobs, _INTEGER(1)))
                for lane in range(program.lanes)
            ]
            self.series = [code.load(code.gep(series, [job])) for job in self.jobs]
            if self.traced:
                self._loop(program.traced_loop)
            for i, result in enumerate(results):
                self._store(self._value(result), self._cells(outputs, self.jobs, len(results), i))
        code.ret_void()

    @contextmanager
    def _counting(self, stop: ir.Value, step: int = 1) -> Iterator[ir.Value]:
        """A loop that runs at least once."""
        code, before = self.code, self.code.block
        body = code.append_basic_block()
        code.branch(body)
        code.position_at_end(body)
        counter = code.phi(_INTEGER)
        counter.add_incoming(_INTEGER(0), before)
        yield counter
        following = code.add(counter, _INTEGER(step))
        counter.add_incoming(following, code.block)
        after = code.append_basic_block()
        code.cbranch(code.icmp_signed("<", following, stop), body, after)
        code.position_at_end(after)

    def _loop(self, loop: Loop) -> None:
        results = self.results_of.pop(loop, [])
        traced = self.traced if loop == self.program.traced_loop else []
        roots = [*traced, *(result.args[0] for result in results)]
        nodes = list(self.states.reachable(roots, daily_only=True))
        for node in nodes:
            if not node.daily:
                self._value(node)
        carried = [node for node in nodes if node.op == "state"]
        carried += [result for result in results if result.op == "sum"]
        columns = {
            node: self._cells(self.data, self.series, self.program.columns, node.label, self.days)
            for node in nodes
            if node.op == "column" and node is not STEP
        }
        rows = [
            self._cells(self.traces, self.jobs, len(traced), i, self.days)
            for i in range(len(traced))
        ]

        code, before, outside = self.code, self.code.block, dict(self.values)
        with self._counting(_INTEGER(loop) if isinstance(loop, int) else self.days) as day:
            for node in carried:
                self.values[node] = code.phi(self.real)
                first = outside[self.states.first[node]] if node.op == "state" else self._splat(0.0)
                self.values[node].add_incoming(first, before)
            self.values[STEP] = self._gather([code.sitofp(day, _DOUBLE)] * self.program.lanes)
            for node, cells in columns.items():
                self.values[node] = self._gather([code.load(code.gep(c, [day])) for c in cells])
            for node, cells in zip(traced, rows, strict=True):
                self._store(self._value(node), [code.gep(cell, [day]) for cell in cells])
            final = {}
            for node in reversed(carried):
                if node.op == "state":
                    final[node] = self._value(self.states.following[node])
                else:
                    term = self._value(node.args[0])
                    final[node] = code.fadd(self.values[node], term, flags=(*_FUSED, "reassoc"))
                self.values[node].add_incoming(final[node], code.block)
        self.values = outside | {r: final[r if r.op == "sum" else r.args[0]] for r in results}

    def _value(self, node: Expr) -> ir.Value:
        if node not in self.values:
            if node.op in ("sum", "last"):
                self._loop(node.label)
            else:
                value = self._compute(node)
                self.values[node] = value
        return self.values[node]

    def _compute(self, node: Expr) -> ir.Value:
        code = self.code
        if node.op in ("exp", "log"):
            return self._value((spell_exp if node.op == "exp" else spell_log)(node.args[0]))
        match node.op, [self._value(arg) for arg in node.args]:
            case "number", _:
                return self._splat(node.label)
            case "input", _:
                names = self.program.inputs
                rows = [_INTEGER(0)] * self.program.lanes if self.program.same_inputs else self.jobs
                cells = self._cells(self.inputs, rows, len(names), names.index(node.label))
                return self._gather([code.load(cell) for cell in cells])
            case "hold", [x]:
                return x
            case "add", [a, b]:
                return code.fadd(a, b, flags=_FUSED)
            case "mul", [a, b]:
                if node.args[0].label == -1 and node.args[0].op == "number":
                    return code.fneg(b)
                return code.fmul(a, b, flags=_FUSED)
            case "reciprocal", [x]:
                return code.fdiv(self._splat(1.0), x)
            case "abs", [x]:
                return self._intrinsic("fabs", x)
            case "sqrt", [x]:
                return self._intrinsic("sqrt", x)
            case "round", [x]:
                return self._intrinsic("rint", x)
            case (("less" | "less_equal" | "equal") as op, [a, b]):
                return code.fcmp_ordered({"less": "<", "less_equal": "<=", "equal": "=="}[op], a, b)
            case "not", [condition]:
                return code.not_(condition)
            case "and", [a, b]:
                return code.and_(a, b)
            case "where", [condition, a, b]:
                return code.select(condition, a, b)
            case (("min" | "max") as op, [a, b]):  # a NaN in b comes through
                return code.select(code.fcmp_ordered("<" if op == "min" else ">", a, b), a, b)
            case "mantissa", [x]:
                fraction = code.and_(code.bitcast(x, self.whole), self._splat(_MANTISSA_BITS))
                return code.bitcast(code.or_(fraction, self._splat(_BITS_OF_ONE)), self.real)
            case "exponent", [x]:
                # An integer placed in the mantissa of 2**52 reads as 2**52 plus that integer.
                biased = code.lshr(code.bitcast(x, self.whole), self._splat(52))
                placed = code.bitcast(code.or_(biased, self._splat(_BITS_OF_2_TO_52)), self.real)
                return code.fsub(placed, self._splat(2.0**52 + 1023))
            case "two_to", [n]:
                placed = code.bitcast(code.fadd(n, self._splat(2.0**52 + 1023)), self.whole)
                return code.bitcast(code.shl(placed, self._splat(52)), self.real)
        raise NotImplementedError(node.op)

    def _intrinsic(self, name: str, x: ir.Value) -> ir.Value:
        name = f"llvm.{name}.v{self.program.lanes}f64"
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(self.real, [self.real]), name)
        return self.code.call(self.module.globals[name], [x])

    def _lesser(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.code.select(self.code.icmp_signed("<", a, b), a, b)

    def _splat(self, number: float) -> ir.Value:
        return (self.whole if isinstance(number, int) else self.real)([number] * self.program.lanes)

    def _cells(
        self, array: ir.Value, rows: list[ir.Value], width: int, at: int, depth: ir.Value = None
    ) -> list[ir.Value]:
        """The address of array[row, at], or of array[row, at, 0], for each lane's row."""
        code = self.code
        offsets = [code.add(code.mul(row, _INTEGER(width)), _INTEGER(at)) for row in rows]
        return [code.gep(array, [code.mul(o, depth) if depth else o]) for o in offsets]

    def _gather(self, scalars: list[ir.Value]) -> ir.Value:
        vector = self.real(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.code.insert_element(vector, scalar, _INTEGER(lane))
        return vector

    def _store(self, vector: ir.Value, cells: list[ir.Value]) -> None:
        for lane, cell in enumerate(cells):
            self.code.store(self.code.extract_element(vector, _INTEGER(lane)), cell)
