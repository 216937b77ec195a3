"""SIMD lanes that behave like float32, so that one function serves one value or many.

Every operation is the IEEE one applied to each lane, which keeps all widths bit-identical.
Mixing in a float64 is a typing error.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from kernels.support.build import COMPONENT_LANES, FRAME_LANES, PERMUTE, declare_external

Real: TypeAlias = Any  # a float32, or lanes of them
Int: TypeAlias = Any  # an int32, or lanes of them

_I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"{element}x{width}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def lanes_of(element: Any, width: int) -> Any:
    return Lanes(element, width) if width > 1 else element


def _width(*kinds: Any) -> int:
    return max(getattr(kind, "width", 1) for kind in kinds)


def _element(kind: Any) -> Any:
    return getattr(kind, "element", kind)


def _broadcast(builder: Any, value: Any, width: int) -> Any:
    if width == 1 or isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    first = builder.insert_element(empty, value, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, width), None))


def _lanewise(element: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic's signature and code: `emit(builder, result type, *broadcast operands)`."""
    width = _width(*operands)
    result = lanes_of(element, width)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        spread = [_broadcast(builder, value, width) for value in values]
        return emit(builder, context.get_value_type(result), *spread)

    return result(*operands), generate


def _define(operation: Any, element: Any, result: Any, emit: Callable[..., Any]) -> None:
    @intrinsic
    def apply(typing_context: Any, a: Any, b: Any) -> Any:
        return _lanewise(result, (a, b), lambda builder, kind, x, y: emit(builder, x, y))

    @overload(operation)
    def select(a, b):  # type: ignore[no-untyped-def]  # numba wants it to match the lambda
        if _width(a, b) > 1 and _element(a) == _element(b) == element:
            return lambda a, b: apply(a, b)
        return None


_define(operator.add, types.int32, types.int32, ir.IRBuilder.add)
_define(operator.and_, types.int32, types.int32, ir.IRBuilder.and_)
_define(operator.or_, types.int32, types.int32, ir.IRBuilder.or_)
_define(operator.rshift, types.int32, types.int32, ir.IRBuilder.ashr)
_define(operator.eq, types.int32, types.boolean, lambda b, x, y: b.icmp_signed("==", x, y))
_define(operator.or_, types.boolean, types.boolean, ir.IRBuilder.or_)
_define(operator.and_, types.boolean, types.boolean, ir.IRBuilder.and_)
_define(operator.add, types.float32, types.float32, ir.IRBuilder.fadd)
_define(operator.sub, types.float32, types.float32, ir.IRBuilder.fsub)
_define(operator.mul, types.float32, types.float32, ir.IRBuilder.fmul)
_define(operator.truediv, types.float32, types.float32, ir.IRBuilder.fdiv)
_define(operator.ne, types.float32, types.boolean, lambda b, x, y: b.fcmp_unordered("!=", x, y))
_define(operator.eq, types.float32, types.boolean, lambda b, x, y: b.fcmp_ordered("==", x, y))
_define(operator.gt, types.float32, types.boolean, lambda b, x, y: b.fcmp_ordered(">", x, y))
_define(operator.lt, types.float32, types.boolean, lambda b, x, y: b.fcmp_ordered("<", x, y))


@intrinsic
def where(typing_context: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, without a branch."""
    a, b = types.unliteral(a), types.unliteral(b)
    if _element(a) != _element(b):
        return None
    return _lanewise(_element(a), (condition, a, b), lambda builder, _, *v: builder.select(*v))


@intrinsic
def rarely(typing_context: Any, condition: Any) -> Any:
    """The condition itself. What it guards is branched round, and not computed just in case."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit = values[0].type
        expect = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(bit, [bit, bit]), "llvm.expect.i1"
        )
        return builder.call(expect, [values[0], cgutils.false_bit])

    return types.boolean(types.boolean), generate


@intrinsic
def like(typing_context: Any, prototype: Any, value: Any) -> Any:
    """`value` in as many lanes as `prototype` has."""
    return _lanewise(_element(value), (prototype, value), lambda builder, kind, _, spread: spread)


def _in_lanes(width: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(builder, values[0], width)

    return intrinsic(lambda typing_context, value: (lanes_of(value, width)(value), generate))


component_lanes, frame_lanes = _in_lanes(COMPONENT_LANES), _in_lanes(FRAME_LANES)


@intrinsic
def wrap(typing_context: Any, value: Any) -> Any:
    """Back to 32 bits: numba widens every scalar integer result to 64."""
    return _lanewise(types.int32, (value,), lambda builder, kind, v: builder.trunc(v, kind))


def _shift(emit: Callable[..., Any]) -> Any:
    """On 32 unsigned bits. numba's own would shift 64, which a small CPU needs a library for."""
    operands = (types.uint32, types.uint32)
    return intrinsic(
        lambda _, x, places: _lanewise(types.uint32, operands, lambda b, _, *v: emit(b, *v))
    )


shift_left, shift_right = _shift(ir.IRBuilder.shl), _shift(ir.IRBuilder.lshr)


@intrinsic
def truncate(typing_context: Any, x: Any) -> Any:
    """The whole part of a float that an int32 can hold."""
    return _lanewise(types.int32, (x,), lambda builder, kind, v: builder.fptosi(v, kind))


@intrinsic
def bits(typing_context: Any, x: Any) -> Any:
    """A float's bit pattern. For floats that are not negative, it sorts as they do."""
    return _lanewise(types.int32, (x,), lambda builder, kind, v: builder.bitcast(v, kind))


@intrinsic
def from_bits(typing_context: Any, pattern: Any) -> Any:
    whole = lanes_of(types.int32, _width(pattern))
    return _lanewise(types.float32, (whole,), lambda b, kind, v: b.bitcast(v, kind))


@intrinsic
def magnitude(typing_context: Any, x: Any) -> Any:
    def emit(builder: Any, kind: Any, value: Any) -> Any:
        mask = _broadcast(builder, _I32(0x7FFFFFFF), _width(x))
        return builder.bitcast(builder.and_(builder.bitcast(value, mask.type), mask), kind)

    return _lanewise(types.float32, (x,), emit)


@intrinsic
def to_float(typing_context: Any, whole: Any) -> Any:
    return _lanewise(types.float32, (whole,), lambda builder, kind, v: builder.sitofp(v, kind))


@intrinsic
def frexp(typing_context: Any, x: Any) -> Any:
    """Floats (m, e) with m in [1, 2) and m · 2^e equal to a positive x."""
    result = types.UniTuple(x, 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        shift, bias = (_broadcast(builder, _I32(value), _width(x)) for value in (23, 127))
        pattern = builder.bitcast(values[0], shift.type)
        exponent = builder.sub(builder.lshr(pattern, shift), bias)
        mantissa = builder.bitcast(builder.sub(pattern, builder.shl(exponent, shift)), kind)
        return context.make_tuple(builder, result, [mantissa, builder.sitofp(exponent, kind)])

    return result(x), generate


@intrinsic
def ldexp(typing_context: Any, x: Any, exponent: Any) -> Any:
    """x · 2^exponent, where the result is a normal float. Only the low 9 bits count."""

    def emit(builder: Any, kind: Any, value: Any, power: Any) -> Any:
        shift = _broadcast(builder, _I32(23), _width(x))
        moved = builder.add(builder.bitcast(value, power.type), builder.shl(power, shift))
        return builder.bitcast(moved, kind)

    return _lanewise(types.float32, (x, exponent), emit)


@intrinsic
def first_lanes(typing_context: Any, x: Any, count: Any) -> Any:
    """True in the first `count` lanes of x. `count` is at least 1."""
    width = _width(x)

    def emit(builder: Any, kind: Any, _: Any, limit: Any) -> Any:
        if width == 1:
            return cgutils.true_bit
        return builder.icmp_signed("<", ir.Constant(limit.type, list(range(width))), limit)

    return _lanewise(types.boolean, (x, types.int32), emit)


@intrinsic
def lane_count(typing_context: Any, x: Any) -> Any:
    return types.int32(x), lambda *_: _I32(_width(x))


@intrinsic
def lane_numbers(typing_context: Any, x: Any) -> Any:
    numbers = list(range(_width(x))) if _width(x) > 1 else 0
    return _lanewise(types.int32, (x,), lambda builder, kind, _: ir.Constant(kind, numbers))


@intrinsic
def last_lane(typing_context: Any, x: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        last = _width(x) - 1
        return builder.extract_element(values[0], _I32(last)) if last else values[0]

    return _element(x)(x), generate


@intrinsic
def permute(typing_context: Any, table: Any, places: Any) -> Any:
    """In each lane, the lane of `table` at that place, modulo its width."""
    width, result = _width(table), lanes_of(_element(table), _width(places))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes, all_places = values
        kind = ir.FunctionType(lanes.type, [lanes.type, ir.VectorType(_I32, width)])
        native = cgutils.get_or_insert_function(builder.module, kind, declare_external(PERMUTE))
        starts = range(0, _width(places), width)
        parts = (_shuffled(builder, all_places, all_places, range(i, i + width)) for i in starts)
        pieces = [builder.call(native, [lanes, part]) for part in parts]
        while len(pieces) > 1:
            pairs = zip(pieces[::2], pieces[1::2], strict=True)
            pieces = [_shuffled(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
        return pieces[0]

    return result(table, places), generate


@intrinsic
def interleave(typing_context: Any, a: Any, b: Any) -> Any:
    """The lanes of the two by turns: the first half of that, and the second."""
    width, result = _width(a), types.UniTuple(a, 2)
    order = [lane + side for lane in range(width) for side in (0, width)]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = [
            _shuffled(builder, values[0], values[1], half)
            for half in (order[:width], order[width:])
        ]
        return context.make_tuple(builder, result, halves)

    return result(a, b), generate


def _shuffled(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(order)), list(order)))


@intrinsic
def preceding(typing_context: Any, x: Any, first: Any) -> Any:
    """In each lane the value of the lane before it, and in the first lane `first`."""
    width = _width(x)

    def emit(builder: Any, kind: Any, lanes: Any, before: Any) -> Any:
        order = ir.Constant(ir.VectorType(_I32, width), [width, *range(width - 1)])
        return builder.shuffle_vector(lanes, before, order) if width > 1 else before

    return _lanewise(types.float32, (x, first), emit)


def _across_lanes(combine: Callable[..., Any]) -> Any:
    """A reduction by halves. `combine` must be exact, so that its order cannot matter."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, width = values[0], _width(signature.args[0])
        if width == 1:
            return value
        order_type = ir.VectorType(_I32, width)
        step = width
        while step := step // 2:
            order = ir.Constant(order_type, [lane ^ step for lane in range(width)])
            value = combine(builder, value, builder.shuffle_vector(value, value, order))
        return builder.extract_element(value, _I32(0))

    return intrinsic(lambda typing_context, x: (_element(x)(x), generate))


least_lane = _across_lanes(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
highest_word = _across_lanes(lambda b, x, y: b.select(b.icmp_unsigned(">", x, y), x, y))
lowest_word = _across_lanes(lambda b, x, y: b.select(b.icmp_unsigned("<", x, y), x, y))
every_lane = _across_lanes(ir.IRBuilder.and_)
any_lane = _across_lanes(ir.IRBuilder.or_)
lane_total = _across_lanes(ir.IRBuilder.add)
