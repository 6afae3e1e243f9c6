"""Named tuples of arrays that kernels take by address, and not as hundreds of separate words.

Passing the words would cost more to compile than the kernels' own code.
"""

from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.typing.templates import AttributeTemplate
from numba.core.typing.typeof import typeof_impl
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)


class Borrowed(types.Type):  # type: ignore[misc]
    """The address of a tuple that lasts, unchanged, as long as the call from Python."""

    def __init__(self, held: Any) -> None:
        self.held = held
        super().__init__(f"Borrowed({held})")


def teach(kind: type) -> None:
    """Have Numba take this named tuple as borrowed."""

    def type_of(value: Any, context: Any) -> Borrowed:
        fields = (typeof_impl(field, context) for field in value)
        held = [field.held if isinstance(field, Borrowed) else field for field in fields]
        return Borrowed(types.NamedTuple(held, kind))

    typeof_impl.register(kind)(type_of)


@register_pass(mutates_CFG=False, analysis_only=False)
class FoldPresence(FunctionPass):  # type: ignore[misc]
    """Turns `argument.is_x` into whether the field `x` is not None, so that dead code is pruned."""

    _name = "tsdt_fold_presence"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        for step in (s for block in code.blocks.values() for s in block.find_insts(ir.Assign)):
            read = step.value
            if isinstance(read, ir.Expr) and read.op == "getattr" and read.attr.startswith("is_"):
                owner = guard(get_definition, code, read.value)
                kind = state.args[owner.index] if isinstance(owner, ir.Arg) else None
                if isinstance(kind, Borrowed) and (name := read.attr[3:]) in kind.held.fields:
                    step.value = ir.Const(_field_type(kind, name) != types.none, read.loc)
        code._definitions = build_definitions(code.blocks)
        return True


def _field_type(tuple_type: Borrowed, name: str) -> Any:
    field = tuple_type.held[tuple_type.held.fields.index(name)]
    return Borrowed(field) if isinstance(field, types.NamedTuple) else field


@register_model(Borrowed)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Borrowed) -> None:
        super().__init__(manager, kind, manager.lookup(kind.held).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Borrowed

    def generic_resolve(self, kind: Borrowed, name: str) -> Any:
        return _field_type(kind, name) if name in kind.held.fields else None


@unbox(Borrowed)  # type: ignore[untyped-decorator]
def _unbox(kind: Borrowed, value: Any, call: Any) -> Any:
    native = call.unbox(kind.held, value)
    address = cgutils.alloca_once_value(call.builder, native.value)
    return NativeValue(address, native.is_error, native.cleanup)


@lower_getattr_generic(Borrowed)  # type: ignore[untyped-decorator]
def _get_field(_context: Any, builder: Any, kind: Borrowed, address: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, address, 0, kind.held.fields.index(name))
    if isinstance(_field_type(kind, name), Borrowed):
        return address
    field = builder.load(address)
    # Without this, each write to an array would make the compiler read the field again.
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field
