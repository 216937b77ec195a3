"""Typed views of the caller's memory, and scratch space on the stack. Nothing is allocated."""

import operator
from collections import namedtuple
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import from_dtype, int32, types
from numba.extending import intrinsic, models, overload, register_model

from kernels.support.build import COMPONENT_LANES, SIMD
from kernels.support.lanes import Lanes, lanes_of, permute, where

Pointer: TypeAlias = Any
Record: TypeAlias = Any

_WORD = ir.IntType(32)


def _reinterpret(result: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return intrinsic(lambda typing_context, pointer: (result(pointer), generate))


as_bytes = _reinterpret(types.CPointer(types.uint8))
as_shorts = _reinterpret(types.CPointer(types.uint16))
as_words = _reinterpret(types.CPointer(types.int32))
as_floats = _reinterpret(types.CPointer(types.float32))
as_lanes = _reinterpret(types.CPointer(lanes_of(types.float32, COMPONENT_LANES)))
as_signed_shorts = _reinterpret(types.CPointer(types.int16))


class _Reference(types.Record):
    """A record passed by address. numba's own is copied when a tuple holds it."""


@register_model(_Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, ir.ArrayType(ir.IntType(8), kind.size).as_pointer())


def record_view(layout: np.dtype[np.void]) -> Any:
    """A function that reads a pointer as a record with named fields."""
    fields = [(name, field._asdict()) for name, field in from_dtype(layout).fields.items()]
    view = _reinterpret(_Reference(fields, layout.itemsize, aligned=True))
    view.record = layout  # for the translation to C
    return view


def columns_view(layout: np.dtype[np.void]) -> Any:
    """A function of (pointer, n) that names n records stored field by field."""
    names = layout.names or ()
    columns = [types.CPointer(from_dtype(layout[name])) for name in names]
    result = types.BaseTuple.from_types(columns, namedtuple("Columns", names))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, n = values
        starts = [builder.gep(start, [builder.mul(n, _WORD(i))]) for i in range(len(names))]
        kinds = map(context.get_value_type, columns)
        return context.make_tuple(builder, result, list(map(builder.bitcast, starts, kinds)))

    signature = result(types.CPointer(types.int32), types.int32)
    view = intrinsic(lambda typing_context, start, n: (signature, generate))
    view.columns = layout  # for the translation to C
    return view


@intrinsic
def at(typing_context: Any, pointer: Any, index: Any) -> Any:
    """C's `pointer + index`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.gep(values[0], [values[1]], inbounds=True)

    return pointer(pointer, types.int32), generate


def _address_lacks(mask: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.ptrtoint(values[0], ir.IntType(64))
        return builder.icmp_unsigned(
            "==", builder.and_(address, address.type(mask)), address.type(0)
        )

    return intrinsic(lambda typing_context, pointer: (types.boolean(pointer), generate))


is_null, is_aligned = _address_lacks(-1), _address_lacks(3)


@intrinsic
def null_like(typing_context: Any, pointer: Any) -> Any:
    return pointer(pointer), lambda context, *_: context.get_constant_null(pointer)


@intrinsic(prefer_literal=True)
def copy_words(typing_context: Any, target: Any, source: Any, count: Any) -> Any:
    """A fixed number of them, without a loop."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        for index in map(_WORD, range(count.literal_value)):
            builder.store(
                builder.load(builder.gep(values[1], [index])), builder.gep(values[0], [index])
            )
        return context.get_dummy_value()

    return types.none(target, source, count), generate


@intrinsic
def scratch(typing_context: Any, prototype: Any, count: Any) -> Any:
    """Stack space for `count` values like `prototype`.

    Call it before the function's first branch, with a count made of build constants, so
    that the frame has a fixed size.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = ir.AllocaInstr(builder.block, context.get_data_type(prototype), values[1], "")
        builder._insert(space)
        return space

    return types.CPointer(prototype)(prototype, types.int32), generate


@intrinsic
def gather(typing_context: Any, prototype: Any, pointer: Any, stride: Any) -> Any:
    """Every `stride`-th float, in as many lanes as `prototype` has."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not isinstance(prototype, Lanes):
            return builder.load(values[1])
        lanes = ir.Constant(values[0].type, ir.Undefined)
        for lane in map(_WORD, range(prototype.width)):
            source = builder.gep(values[1], [builder.mul(lane, values[2])], inbounds=True)
            lanes = builder.insert_element(lanes, builder.load(source), lane)
        return lanes

    return prototype(prototype, pointer, types.int32), generate


@intrinsic
def anchored(typing_context: Any, pointer: Any, index: Any) -> Any:
    """The same pointer, but what is loaded through it is addressed from `pointer + index`.

    A Cortex-M's loads reach 1 KB either way, and LLVM's own choice of base often leaves half of a
    loop's out of reach, at an instruction each.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if SIMD:
            return values[0]
        kind, anchor = values[0].type, builder.gep(values[0], [values[1]])
        hidden = builder.asm(ir.FunctionType(kind, [kind]), "", "=r,0", [anchor], side_effect=False)
        hidden.attributes.add("readnone")
        return builder.gep(hidden, [builder.neg(values[1])])

    return pointer(pointer, types.int32), generate


@intrinsic
def load_like(typing_context: Any, prototype: Any, pointer: Any) -> Any:
    """A value of that type, such as lanes or a pointer, from word-aligned memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.bitcast(values[1], values[0].type.as_pointer()), align=4)

    return prototype(prototype, pointer), generate


@intrinsic
def store(typing_context: Any, pointer: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[1], builder.bitcast(values[0], values[1].type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(pointer, value), generate


class _VectorPointer(types.Type):
    """A pointer to floats whose `[i]` loads floats i, i + 1, ... into lanes."""


@register_model(_VectorPointer)
class _VectorPointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorPointer) -> None:
        super().__init__(manager, kind, ir.FloatType().as_pointer())


@intrinsic
def _load_vector(typing_context: Any, pointer: Any, index: Any) -> Any:
    result = Lanes(types.float32, COMPONENT_LANES)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.gep(values[0], [values[1]], inbounds=True)
        kind = context.get_value_type(result)
        return builder.load(builder.bitcast(first, kind.as_pointer()), align=4)

    return result(pointer, types.int64), generate


@overload(operator.getitem)
def _getitem(pointer, index):  # type: ignore[no-untyped-def]  # numba wants it to match the lambda
    if isinstance(pointer, _VectorPointer):
        return lambda pointer, index: _load_vector(pointer, index)
    return None


as_vectors = _reinterpret(_VectorPointer("as_vectors")) if COMPONENT_LANES > 1 else as_floats


def pick(values: Pointer, start: Any, count: Any, chosen: Any) -> Any:
    """`values[start + chosen]` in each lane, for `chosen` below `count`. None stands for 0."""
    raise NotImplementedError("only compiled code can call it")


@overload(pick)
def _pick(values, start, count, chosen):  # type: ignore[no-untyped-def]
    def in_lanes(values, start, count, chosen):  # type: ignore[no-untyped-def]
        picked = permute(as_vectors(values)[start], chosen)
        for first in range(int32(COMPONENT_LANES), count, int32(COMPONENT_LANES)):
            these = permute(as_vectors(values)[int32(start + first)], chosen)
            picked = where(chosen & int32(-COMPONENT_LANES) == int32(first), these, picked)
        return picked

    return (
        in_lanes
        if isinstance(chosen, Lanes)
        else lambda values, start, count, chosen: values[start]
    )
