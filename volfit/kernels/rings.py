"""The emitter's use of memory: rings of the states' earlier values, and weighted sums over them."""

from collections.abc import Sequence

from llvmlite import ir

from volfit.kernels.lanes import INTEGER, Lanes, counting

_ALIGNMENT = 64  # bytes
_TOGETHER = 4  # sums that advance side by side, so that each need not wait for its last addition


class Memory:
    """Arrays of vectors that last for one call. They can be too large for a thread's stack."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes, self.code, self.real = lanes, (code := lanes.code), lanes.real
        self._malloc = ir.Function(code.module, ir.FunctionType(INTEGER, [INTEGER]), "malloc")
        self._free = ir.Function(code.module, ir.FunctionType(ir.VoidType(), [INTEGER]), "free")
        self._blocks: list[ir.Value] = []

    def array(self, size: int) -> ir.Value:
        code = self.code
        with code.goto_entry_block():
            block = code.call(self._malloc, [INTEGER(8 * self.real.count * size + _ALIGNMENT)])
            self._blocks.append(block)
            aligned = code.and_(code.add(block, INTEGER(_ALIGNMENT)), INTEGER(-_ALIGNMENT))
            return code.inttoptr(aligned, self.real.as_pointer())

    def cell(self, array: ir.Value, at: ir.Value | int) -> ir.Value:
        return self.code.gep(array, [INTEGER(at) if isinstance(at, int) else at])

    def release(self) -> None:
        for block in self._blocks:
            self.code.call(self._free, [block])


class Ring:
    """A row for each of the latest `depth` steps, and a column for each value that is kept."""

    def __init__(self, memory: Memory, depth: int, first: Sequence[ir.Value]) -> None:
        """`depth` is a power of two. Before the loop, every row holds the `first` values."""
        self.memory, self.depth, self.width = memory, depth, len(first)
        self.cells, code = memory.array(depth * self.width), memory.code
        for column, value in enumerate(first):
            code.store(value, memory.cell(self.cells, column))
        with counting(code, INTEGER((depth - 1) * self.width)) as at:
            value = code.load(memory.cell(self.cells, at))
            code.store(value, memory.cell(self.cells, code.add(at, INTEGER(self.width))))

    def row(self, step: ir.Value) -> ir.Value:
        code = self.memory.code
        slot = code.and_(step, INTEGER(self.depth - 1))
        return self.memory.cell(self.cells, code.mul(slot, INTEGER(self.width)))

    def weighted(
        self, step: ir.Value, weights: ir.Value, count: int, columns: list[int]
    ) -> ir.Value:
        """An array of these columns' weighted sums, over `count` rows from `step` back."""
        memory, code = self.memory, self.memory.code
        together = min(len(columns), _TOGETHER)
        columns = columns + columns[-1:] * (-len(columns) % together)
        kind = ir.ArrayType(INTEGER, len(columns))
        listing = ir.GlobalVariable(code.module, kind, code.module.get_unique_name("columns"))
        listing.initializer, listing.global_constant = kind(columns), True
        listing.linkage = "private"
        sums = memory.array(len(columns))
        with counting(code, INTEGER(len(columns)), together) as start:
            places = [code.add(start, INTEGER(i)) for i in range(together)]
            chosen = [code.load(code.gep(listing, [INTEGER(0), place])) for place in places]
            before = code.block
            with counting(code, INTEGER(count)) as lag:
                running, reached = [code.phi(memory.real) for _ in places], []
                weight, row = code.load(memory.cell(weights, lag)), self.row(code.sub(step, lag))
                for so_far, column in zip(running, chosen, strict=True):
                    value = code.load(memory.cell(row, column))
                    reached.append(memory.lanes.call("fmuladd", weight, value, so_far))
                    so_far.add_incoming(memory.real(None), before)
                    so_far.add_incoming(reached[-1], code.block)
            for place, value in zip(places, reached, strict=True):
                code.store(value, memory.cell(sums, place))
        return sums
