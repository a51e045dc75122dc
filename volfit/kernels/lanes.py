"""The emitter's vectors, which hold a number in each lane, and its two forms of loop."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from llvmlite import ir

DOUBLE, INTEGER = ir.DoubleType(), ir.IntType(64)
_MANTISSA_BITS, _BITS_OF_ONE, _BITS_OF_2_TO_52 = 2**52 - 1, 1023 << 52, 1075 << 52
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "min": "<", "max": ">"}


@contextmanager
def repeating(code: ir.IRBuilder) -> Iterator[tuple[ir.Value, Callable[..., None]]]:
    """A loop's counter, from zero, and `again(following, condition)`, which ends its body."""
    before, body = code.block, code.append_basic_block()
    code.branch(body)
    code.position_at_end(body)
    counter = code.phi(INTEGER)
    counter.add_incoming(INTEGER(0), before)

    def again(following: ir.Value, condition: ir.Value) -> None:
        counter.add_incoming(following, code.block)
        code.cbranch(condition, body, after := code.append_basic_block())
        code.position_at_end(after)

    yield counter, again


@contextmanager
def counting(code: ir.IRBuilder, stop: ir.Value, step: int = 1) -> Iterator[ir.Value]:
    """A loop that runs at least once."""
    with repeating(code) as (counter, again):
        yield counter
        again(following := code.add(counter, INTEGER(step)), code.icmp_signed("<", following, stop))


class Lanes:
    def __init__(self, code: ir.IRBuilder, count: int) -> None:
        self.code, self.count = code, count
        self.real, self.whole = ir.VectorType(DOUBLE, count), ir.VectorType(INTEGER, count)

    def constant(self, number: float) -> ir.Value:
        return (self.whole if isinstance(number, int) else self.real)([number] * self.count)

    def gather(self, scalars: Sequence[ir.Value]) -> ir.Value:
        vector = self.real(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.code.insert_element(vector, scalar, INTEGER(lane))
        return vector

    def scatter(self, vector: ir.Value, cells: Sequence[ir.Value]) -> None:
        for lane, cell in enumerate(cells):
            self.code.store(self.code.extract_element(vector, INTEGER(lane)), cell)

    def shuffle(self, a: ir.Value, b: ir.Value, lanes: Sequence[int]) -> ir.Value:
        """These lanes, counting through a's and then b's."""
        return self.code.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), self.count)(lanes))

    def variable(self, first: ir.Value) -> ir.Value:
        with self.code.goto_entry_block():
            cell = self.code.alloca(first.type)
        self.code.store(first, cell)
        return cell

    def call(self, intrinsic: str, *operands: ir.Value) -> ir.Value:
        """One of LLVM's functions, whose result has the type of its first operand."""
        module, name = self.code.module, f"llvm.{intrinsic}.v{self.count}f64"
        if name not in module.globals:
            types = [operand.type for operand in operands]
            ir.Function(module, ir.FunctionType(types[0], types), name)
        return self.code.call(module.globals[name], operands)

    def apply(self, op: str, operands: list[ir.Value]) -> ir.Value:
        """An operation of a formula's graph."""
        code, constant = self.code, self.constant
        match op, operands:
            case "add", [a, b]:
                return code.fadd(a, b)
            case "mul", [a, b]:
                return code.fmul(a, b)
            case "reciprocal", [x]:
                return code.fdiv(constant(1.0), x)
            case (("abs" | "sqrt" | "round"), [x]):
                return self.call({"abs": "fabs", "round": "rint"}.get(op, op), x)
            case (("less" | "less_equal" | "equal"), [a, b]):
                return code.fcmp_ordered(_COMPARISONS[op], a, b)
            case "not", [condition]:
                return code.not_(condition)
            case "and", [a, b]:
                return code.and_(a, b)
            case "where", [condition, a, b]:
                return code.select(condition, a, b)
            case (("min" | "max"), [a, b]):  # a NaN in b comes through
                return code.select(code.fcmp_ordered(_COMPARISONS[op], a, b), a, b)
            case "mantissa", [x]:
                fraction = code.and_(code.bitcast(x, self.whole), constant(_MANTISSA_BITS))
                return code.bitcast(code.or_(fraction, constant(_BITS_OF_ONE)), self.real)
            case "exponent", [x]:
                # An integer placed in the mantissa of 2**52 reads as 2**52 plus that integer.
                biased = code.lshr(code.bitcast(x, self.whole), constant(52))
                placed = code.bitcast(code.or_(biased, constant(_BITS_OF_2_TO_52)), self.real)
                return code.fsub(placed, constant(2.0**52 + 1023))
            case "two_to", [n]:
                placed = code.bitcast(code.fadd(n, constant(2.0**52 + 1023)), self.whole)
                return code.bitcast(code.shl(placed, constant(52)), self.real)
        raise NotImplementedError(op)
