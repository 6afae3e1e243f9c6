"""Numba's compiler, arranged so that a kernel and all that it calls are optimised once, together.

Left to itself, Numba optimises and emits each function with its own copy of all its callees, so
the work grows with the square of the depth of calls.
"""

from typing import Any

from numba import types
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.extending import lower_builtin, type_callable

from tsdt_stream._core.compiling.borrowing import FoldPresence
from tsdt_stream._core.instructions import count_bits, lowest_bit

# These passes serve closures, array expressions and the like, which no kernel has.
_IDLE_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module do this too."""
        module.data_layout = self._codegen._data_layout


class _Part(_Library):
    """The code of a kernel as others call it. It is never emitted by itself."""

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: object) -> None:
        """Only an entry's environment is ever read."""

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Whole(_Library):
    def add_ir_module(self, module: Any) -> None:
        """The entry stays apart from its wrapper, which writes what the entry takes as constant."""
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def finalize(self) -> None:
        """Link each part once, and before its callees, which are dropped unless they are used."""
        ordered: dict[Any, None] = {}

        def visit(library: Any) -> None:
            if library not in ordered:
                for callee in library._linking_libraries if isinstance(library, _Part) else ():
                    visit(callee)
                ordered[library] = None

        for library in self._linking_libraries:
            visit(library)
        self._linking_libraries: list[Any] = list(reversed(ordered))
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Numba's first round of passes prunes reference counts, and kernels have none."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class PartCompiler(CompilerBase):  # type: ignore[misc]
    library_class: type = _Part

    def define_pipelines(self) -> list[Any]:
        library = self.library_class(self.state.targetctx.codegen(), self.state.func_id.func_name)
        library.enable_object_caching()
        self.state.library = library
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [step for step in manager.passes if step[0] not in _IDLE_PASSES]
        manager.add_pass_after(FoldPresence, untyped_passes.IRProcessing)
        manager.finalize()
        return [manager]


class EntryCompiler(PartCompiler):
    library_class = _Whole


def _teach_instruction(function: Any, emit: Any) -> None:
    type_callable(function)(lambda _context: lambda word: types.int64)
    lower_builtin(function, types.uint64)(emit)


_teach_instruction(count_bits, lambda _context, builder, _types, args: builder.ctpop(*args))
_teach_instruction(
    lowest_bit,
    lambda context, builder, _types, args: builder.cttz(
        *args, context.get_constant(types.bool_, 0)
    ),
)
