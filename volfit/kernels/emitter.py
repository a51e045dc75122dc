"""Writes a program as LLVM code, with one job in each lane of a vector.

Different starts, series or windows run side by side, and so do the `stretches` of a job that is
alone. A job's result does not depend on its neighbours. The function is

    void kernel(jobs, days, inputs[job, :], series[job], data[series, column, day],
                outputs[job, :], traces[job, trace, day])
"""

from collections import Counter
from functools import partial

from llvmlite import ir

from volfit.kernels.elementary import spell_exp, spell_log
from volfit.kernels.formula import OUT_OF_LOOP, Expr, lift, variable
from volfit.kernels.lanes import DOUBLE, INTEGER, Lanes, counting, repeating
from volfit.kernels.program import STEP, Loop, Program
from volfit.kernels.rings import Memory, Ring
from volfit.kernels.stretches import Values, in_stretches

# With more states and sums than this, LLVM would take minutes to optimise the loop.
_MOST_IN_REGISTERS = 800


def emit(program: Program) -> str:
    """LLVM assembly for a program whose derivatives are already spelt out."""
    return str(_Emitter(program).module)


def _is_negation(product: Expr) -> bool:
    return product.args[0] is lift(-1)


class _Emitter:
    def __init__(self, program: Program) -> None:
        self.program, self.states = program, program.states
        self.module = ir.Module()
        doubles, integers = DOUBLE.as_pointer(), INTEGER.as_pointer()
        signature = [INTEGER, INTEGER, doubles, integers, doubles, doubles, doubles]
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), signature), "kernel")
        jobs, self.days, self.inputs, series, self.data, outputs, self.traces = function.args
        self.code = code = ir.IRBuilder(function.append_basic_block())
        self.lanes = Lanes(code, program.lanes)
        self.values: dict[Expr, ir.Value] = {}
        self.memory, self.is_large = Memory(self.lanes), False
        self.kept: dict[Expr, tuple[Ring, int]] = {}  # the states and sums in rings, with a column
        self.ends: dict[Expr, tuple[Ring, int, ir.Value]] = {}  # and the step where each ended
        self.summed: dict[Expr, tuple[ir.Value, int]] = {}  # where each sum over lags is left
        self.day: ir.Value = None
        self.waiting: ir.Value = None  # the lanes whose first day is still to come
        self.rows: dict[tuple[Ring, int], ir.Value] = {}  # the day's, by their lag

        results = [out for out in program.outputs if isinstance(out, Expr)]
        self.traced = [out for out in program.traces if isinstance(out, Expr)]
        nodes = list(self.states.reachable([*results, *self.traced]))
        self.uses = Counter(arg for node in nodes for arg in node.args)
        self.results_of: dict[Loop, list[Expr]] = {}
        for node in nodes:
            if node.op in OUT_OF_LOOP:
                self.results_of.setdefault(node.label, []).append(node)
        # Lags live in rings, which stretches cannot pass on.
        has_lags = any(node.op in ("lag", "dot") for node in nodes)
        carried = sum(node.op in ("state", "sum") for node in nodes)
        self.has_stretches = program.lanes > 1 and not has_lags and carried <= _MOST_IN_REGISTERS

        with repeating(code) as (first_job, again):
            # The last few jobs go one by one. Spare lanes repeat the last job.
            few = INTEGER(program.lanes // 4 if self.has_stretches else 0)
            self.is_alone = code.icmp_signed("<=", code.sub(jobs, first_job), few)
            last_job = code.select(self.is_alone, first_job, code.sub(jobs, INTEGER(1)))
            self.jobs = [
                self._lesser(code.add(first_job, INTEGER(lane)), last_job)
                for lane in range(program.lanes)
            ]
            self.series = [code.load(code.gep(series, [job])) for job in self.jobs]
            if self.traced:
                self._loop(program.traced_loop)
            if results:
                self._return(results, outputs)
            following = code.add(self.jobs[-1], INTEGER(1))
            again(following, code.icmp_signed("<", following, jobs))
        self.memory.release()
        code.ret_void()
        if self.is_large:
            function.attributes.add("noinline")
            function.attributes.add("optnone")

    def _return(self, results: list[Expr], outputs: ir.Value) -> None:
        """Lanes are taken apart in a loop, as a large Hessian would make that long to write out."""
        code, cell = self.code, self.memory.cell
        with code.goto_entry_block():
            vectors = code.alloca(self.lanes.real, len(results))
        for i, result in enumerate(results):
            code.store(self._value(result), cell(vectors, i))
        rows = self._cells(outputs, self.jobs, len(results), 0)
        with counting(code, INTEGER(len(results))) as i:
            self.lanes.scatter(code.load(cell(vectors, i)), [cell(row, i) for row in rows])

    def _loop(self, loop: Loop) -> None:
        results = self.results_of.pop(loop, [])
        traced = self.traced if loop == self.program.traced_loop else []
        nodes = self._needed([*traced, *(result.args[0] for result in results)])
        for node in nodes:
            if not node.daily:
                self._value(node)
        states = [node for node in nodes if node.op == "state" and not self.states.restarts(node)]
        sums = [result for result in results if result.op in ("sum", "tally")]
        tables = {r: self.memory.array(r.label) for r in results if r.op == "table"}
        self._make_rings(nodes, [*states, *(each for each in sums if each.op == "sum")])

        first, whole = [self._first(node) for node in states], (loop, states, sums, traced, tables)
        steps = INTEGER(loop) if isinstance(loop, int) else self.days
        if self.has_stretches and isinstance(loop, str):
            runs = partial(self._run, loop, states, [], [], {}), partial(self._run, *whole)
            ends, totals = in_stretches(self.lanes, steps, self.is_alone, first, len(sums), *runs)
        else:
            ends, totals = self._run(*whole, first, [INTEGER(0)] * self.lanes.count, steps)
        final = dict(zip([*states, *sums], [*ends, *totals], strict=True)) | tables
        for result in results:
            if (node := result.args[0] if result.op == "last" else result) in self.kept:
                self.ends[result] = (*self.kept[node], steps)
            else:
                self.values[result] = final[node]

    def _needed(self, roots: list[Expr]) -> list[Expr]:
        return list(self.states.reachable(roots, daily_only=True))

    def _run(
        self,
        loop: Loop,
        states: list[Expr],
        sums: list[Expr],
        traced: list[Expr],
        tables: dict[Expr, ir.Value],
        starts: Values,
        openings: Values,
        steps: ir.Value,
    ) -> tuple[Values, Values]:
        """Take some steps from each lane's opening day. Gives the states after, and the sums."""
        code, lanes, outside = self.code, self.lanes, dict(self.values)
        nodes = self._needed([*states, *traced, *(node.args[0] for node in (*sums, *tables))])
        carried = [node for node in nodes if node.op == "state"]
        carried += [node for node in sums if node.op == "sum"]
        first = {node: self._first(node) for node in carried}
        first |= dict(zip(states, starts, strict=True))

        def from_opening(array: ir.Value, rows: Values, width: int, at: int) -> Values:
            cells = self._cells(array, rows, width, at, self.days)
            return [code.gep(cell, [day]) for cell, day in zip(cells, openings, strict=True)]

        columns = {
            node: from_opening(self.data, self.series, self.program.columns, node.label)
            for node in nodes
            if node.op == "column" and node is not STEP
        }
        rows = [from_opening(self.traces, self.jobs, len(traced), i) for i in range(len(traced))]
        waits = self._waits(openings) if self.program.length and isinstance(loop, str) else None
        before = code.block
        with counting(code, steps) as day:
            self.day, self.rows = day, {}
            for node in carried:
                if node not in self.kept:
                    self.values[node] = code.phi(lanes.real)
                    self.values[node].add_incoming(first[node], before)
            if any(node is STEP for node in nodes):
                days = [code.sitofp(code.add(day, opening), DOUBLE) for opening in openings]
                self.values[STEP] = lanes.gather(days)
            self.waiting = waits and code.fcmp_ordered("<", self._in_each_lane(day), waits)
            for node, cells in columns.items():
                self.values[node] = lanes.gather([code.load(code.gep(c, [day])) for c in cells])
            self._sum_lags([node for node in nodes if node.op == "dot"])
            for node, cells in zip(traced, rows, strict=True):
                lanes.scatter(self._value(node), [code.gep(cell, [day]) for cell in cells])
            for node, array in tables.items():
                code.store(self._value(node.args[0]), self.memory.cell(array, day))
            final = {node: self._advance(node) for node in carried}
        self.values = outside | final
        totals = [final[node] if node.op == "sum" else self._value(node.args[0]) for node in sums]
        self.values = outside
        return [final[node] for node in states], totals

    def _waits(self, openings: Values) -> ir.Value:
        """The days of padding that each lane has yet to pass."""
        left = [self.code.sitofp(self.code.sub(self.days, day), DOUBLE) for day in openings]
        return self.code.fsub(self.lanes.gather(left), self._compute(variable(self.program.length)))

    def _in_each_lane(self, count: ir.Value) -> ir.Value:
        return self.lanes.gather([self.code.sitofp(count, DOUBLE)] * self.lanes.count)

    def _first(self, node: Expr) -> ir.Value:
        is_state = node.op == "state"
        return self.values[self.states.first[node]] if is_state else self.lanes.constant(0.0)

    def _advance(self, node: Expr) -> ir.Value:
        """Carry a state or a sum to the next step."""
        code, is_kept = self.code, node in self.kept
        if node.op == "state":
            value = self._value(self.states.following[node])
        else:
            so_far = code.load(self._cell(node, 0)) if is_kept else self.values[node]
            value = self._accumulated(so_far, node.args[0])
        if self.waiting:
            value = code.select(self.waiting, self._first(node), value)
        if is_kept:
            code.store(value, self._cell(node, -1))
        else:
            self.values[node].add_incoming(value, code.block)
        return value

    def _accumulated(self, so_far: ir.Value, term: Expr) -> ir.Value:
        """A term's parts join the sum one by one, so that each product fuses with its addition."""
        if term.op == "add" and term.daily and self.uses[term] == 1:
            return self._accumulated(self._accumulated(so_far, term.args[0]), term.args[1])
        return self._plus(so_far, term)

    def _plus(self, value: ir.Value, term: Expr) -> ir.Value:
        """Fusing is decided here and not by LLVM, so that any two loops round a formula alike."""
        if factors := self._factors(term):
            return self.lanes.call("fmuladd", *map(self._value, factors), value)
        return self.code.fadd(value, self._value(term))

    def _factors(self, node: Expr) -> tuple[Expr, ...]:
        """Those of a day's product that is wanted only once."""
        if not node.daily or self.uses[node] > 1:
            return ()
        if node.op == "hold":
            return self._factors(node.args[0])
        return node.args if node.op == "mul" and not _is_negation(node) else ()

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
        code, lanes = self.code, self.lanes
        match node.op, node.args:
            case "number", _:
                return lanes.constant(node.label)
            case "input", _:
                names = self.program.inputs
                rows = [INTEGER(0)] * lanes.count if self.program.same_inputs else self.jobs
                cells = self._cells(self.inputs, rows, len(names), names.index(node.label))
                return lanes.gather([code.load(cell) for cell in cells])
            case "list", weights:
                array = self.memory.array(len(weights))
                for i, weight in enumerate(weights):
                    code.store(self._value(weight), self.memory.cell(array, i))
                return array
            case "hold", [x]:
                return self._value(x)
            case "exp", [x]:
                return self._value(spell_exp(x))
            case "log", [x]:
                return self._value(spell_log(x))
            case "add", [a, b]:
                a, b = (b, a) if self._factors(a) else (a, b)
                return self._plus(self._value(a), b)
            case "mul", [_, b] if _is_negation(node):
                return code.fneg(self._value(b))
        return lanes.apply(node.op, [self._value(arg) for arg in node.args])

    def _lesser(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.code.select(self.code.icmp_signed("<", a, b), a, b)

    def _cells(
        self, array: ir.Value, rows: list[ir.Value], width: int, at: int, depth: ir.Value = None
    ) -> list[ir.Value]:
        """The address of array[row, at], or of array[row, at, 0], for each lane's row."""
        code = self.code
        offsets = [code.add(code.mul(row, INTEGER(width)), INTEGER(at)) for row in rows]
        return [code.gep(array, [code.mul(o, depth) if depth else o]) for o in offsets]
