"""Writes a program as LLVM code, with one job in each lane of a vector.

A recursion cannot be vectorised along time, but different starts, series or windows can run side
by side. Lanes never mix, so a job's result does not depend on its neighbours. The function is

    void kernel(jobs, days, inputs[job, :], series[job], data[series, column, day],
                outputs[job, :], traces[job, trace, day])
"""

from llvmlite import ir

from volfit.kernels.elementary import spell_exp, spell_log
from volfit.kernels.formula import OUT_OF_LOOP, Expr
from volfit.kernels.program import STEP, Loop, Program
from volfit.kernels.rings import FUSED, INTEGER, Memory, Ring, counting

_DOUBLE = ir.DoubleType()
# With more states and sums than this, LLVM would take minutes to optimise the loop.
_MOST_IN_REGISTERS = 800
_MANTISSA_BITS, _BITS_OF_ONE, _BITS_OF_2_TO_52 = 2**52 - 1, 1023 << 52, 1075 << 52


def emit(program: Program) -> str:
    """LLVM assembly for a program whose derivatives are already spelt out."""
    return str(_Emitter(program).module)


class _Emitter:
    def __init__(self, program: Program) -> None:
        self.program, self.states = program, program.states
        self.module = ir.Module()
        self.real = ir.VectorType(_DOUBLE, program.lanes)
        self.whole = ir.VectorType(INTEGER, program.lanes)
        doubles, integers = _DOUBLE.as_pointer(), INTEGER.as_pointer()
        signature = [INTEGER, INTEGER, doubles, integers, doubles, doubles, doubles]
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), signature), "kernel")
        jobs, self.days, self.inputs, series, self.data, outputs, self.traces = function.args
        self.code = code = ir.IRBuilder(function.append_basic_block())
        self.values: dict[Expr, ir.Value] = {}
        self.memory, self.is_large = Memory(code, self.real), False
        self.kept: dict[Expr, tuple[Ring, int]] = {}  # the states and sums in rings, with a column
        self.ends: dict[Expr, tuple[Ring, int, ir.Value]] = {}  # and the step where each ended
        self.summed: dict[Expr, tuple[ir.Value, int]] = {}  # where each sum over lags is left
        self.day: ir.Value = None
        self.rows: dict[tuple[Ring, int], ir.Value] = {}  # the day's, by their lag

        results = [out for out in program.outputs if isinstance(out, Expr)]
        self.traced = [out for out in program.traces if isinstance(out, Expr)]
        self.results_of: dict[Loop, list[Expr]] = {}
        for node in self.states.reachable([*results, *self.traced]):
            if node.op in OUT_OF_LOOP:
                self.results_of.setdefault(node.label, []).append(node)

        with counting(code, jobs, program.lanes) as first_job:
            # Spare lanes repeat the last job.
            self.jobs = [
                self._lesser(code.add(first_job, INTEGER(lane)), code.sub(jobs, INTEGER(1)))
                for lane in range(program.lanes)
            ]
            self.series = [code.load(code.gep(series, [job])) for job in self.jobs]
            if self.traced:
                self._loop(program.traced_loop)
            if results:
                self._return(results, outputs)
        self.memory.release()
        code.ret_void()
        if self.is_large:
            function.attributes.add("noinline")
            function.attributes.add("optnone")

    def _return(self, results: list[Expr], outputs: ir.Value) -> None:
        """Lanes are taken apart in a loop, as a large Hessian would make that long to write out."""
        code, cell = self.code, self.memory.cell
        with code.goto_entry_block():
            vectors = code.alloca(self.real, len(results))
        for i, result in enumerate(results):
            code.store(self._value(result), cell(vectors, i))
        rows = self._cells(outputs, self.jobs, len(results), 0)
        with counting(code, INTEGER(len(results))) as i:
            self._store(code.load(cell(vectors, i)), [cell(row, i) for row in rows])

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
        tables = {r: self.memory.array(r.label) for r in results if r.op == "table"}
        self._make_rings(nodes, carried)

        code, before, outside = self.code, self.code.block, dict(self.values)
        steps = INTEGER(loop) if isinstance(loop, int) else self.days
        with counting(code, steps) as day:
            self.day, self.rows = day, {}
            for node in carried:
                if node not in self.kept:
                    self.values[node] = code.phi(self.real)
                    self.values[node].add_incoming(self._first(node), before)
            self.values[STEP] = self._gather([code.sitofp(day, _DOUBLE)] * self.program.lanes)
            for node, cells in columns.items():
                self.values[node] = self._gather([code.load(code.gep(c, [day])) for c in cells])
            self._sum_lags([node for node in nodes if node.op == "dot"])
            for node, cells in zip(traced, rows, strict=True):
                self._store(self._value(node), [code.gep(cell, [day]) for cell in cells])
            for node, array in tables.items():
                code.store(self._value(node.args[0]), self.memory.cell(array, day))
            final = {node: self._advance(node) for node in reversed(carried)}
        self.values = outside | tables
        for result in results:
            if (node := result.args[0] if result.op == "last" else result) in self.kept:
                self.ends[result] = (*self.kept[node], steps)
            elif result not in tables:
                self.values[result] = final[node]

    def _first(self, node: Expr) -> ir.Value:
        return self.values[self.states.first[node]] if node.op == "state" else self._splat(0.0)

    def _advance(self, node: Expr) -> ir.Value:
        """Carry a state or a sum to the next step."""
        code, is_kept = self.code, node in self.kept
        if node.op == "state":
            value = self._value(self.states.following[node])
        else:
            term = self._value(node.args[0])
            so_far = code.load(self._cell(node, 0)) if is_kept else self.values[node]
            value = code.fadd(so_far, term, flags=(*FUSED, "reassoc"))
        if is_kept:
            code.store(value, self._cell(node, -1))
        else:
            self.values[node].add_incoming(value, code.block)
        return value

    def _make_rings(self, nodes: list[Expr], carried: list[Expr]) -> None:
        """States whose lags are read are kept in memory. So is all else, if there is very much."""
        reach = dict.fromkeys(carried, 0) if len(carried) > _MOST_IN_REGISTERS else {}
        self.is_large |= bool(reach)
        for node in nodes:
            if node.op in ("lag", "dot"):
                steps = node.label if node.op == "lag" else node.args[1].label - 1
                reach[node.args[0]] = max(reach.get(node.args[0], 0), steps)
        by_depth: dict[int, list[Expr]] = {}
        for node, steps in reach.items():
            # With room for today's row and tomorrow's.
            by_depth.setdefault(1 << (steps + 1).bit_length(), []).append(node)
        for depth, members in by_depth.items():
            ring = Ring(self.memory, depth, [self._first(node) for node in members])
            self.kept |= {node: (ring, column) for column, node in enumerate(members)}

    def _cell(self, node: Expr, steps_ago: int) -> ir.Value:
        ring, column = self.kept[node]
        if (ring, steps_ago) not in self.rows:
            self.rows[ring, steps_ago] = ring.row(self.code.sub(self.day, INTEGER(steps_ago)))
        return self.memory.cell(self.rows[ring, steps_ago], column)

    def _sum_lags(self, dots: list[Expr]) -> None:
        """One loop serves all the states that have the same weights."""
        groups: dict[tuple[Ring, Expr], list[Expr]] = {}
        for node in sorted(dots, key=lambda node: self.kept[node.args[0]][1]):
            groups.setdefault((self.kept[node.args[0]][0], node.args[1]), []).append(node)
        for (ring, weights), members in groups.items():
            columns = [self.kept[node.args[0]][1] for node in members]
            sums = ring.weighted(self.day, self.values[weights], weights.label, columns)
            self.summed |= {node: (sums, i) for i, node in enumerate(members)}

    def _value(self, node: Expr) -> ir.Value:
        # What is in memory is read at each use, which leaves the registers free.
        if node.op == "lag":
            return self.code.load(self._cell(node.args[0], node.label))
        if node.op == "state" and node in self.kept:
            return self.code.load(self._cell(node, 0))
        if node.op == "dot":
            return self.code.load(self.memory.cell(*self.summed[node]))
        if node not in self.values:
            if node.op not in OUT_OF_LOOP:
                value = self._compute(node)
                self.values[node] = value
            elif node not in self.ends:
                self._loop(node.label)
        if node not in self.values:
            ring, column, steps = self.ends[node]
            self.values[node] = self.code.load(self.memory.cell(ring.row(steps), column))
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
                rows = [INTEGER(0)] * self.program.lanes if self.program.same_inputs else self.jobs
                cells = self._cells(self.inputs, rows, len(names), names.index(node.label))
                return self._gather([code.load(cell) for cell in cells])
            case "list", weights:
                array = self.memory.array(len(weights))
                for i, weight in enumerate(weights):
                    code.store(weight, self.memory.cell(array, i))
                return array
            case "hold", [x]:
                return x
            case "add", [a, b]:
                return code.fadd(a, b, flags=FUSED)
            case "mul", [a, b]:
                if node.args[0].label == -1 and node.args[0].op == "number":
                    return code.fneg(b)
                return code.fmul(a, b, flags=FUSED)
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
        offsets = [code.add(code.mul(row, INTEGER(width)), INTEGER(at)) for row in rows]
        return [code.gep(array, [code.mul(o, depth) if depth else o]) for o in offsets]

    def _gather(self, scalars: list[ir.Value]) -> ir.Value:
        vector = self.real(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.code.insert_element(vector, scalar, INTEGER(lane))
        return vector

    def _store(self, vector: ir.Value, cells: list[ir.Value]) -> None:
        for lane, cell in enumerate(cells):
            self.code.store(self.code.extract_element(vector, INTEGER(lane)), cell)
