"""A program that compiles the kernel for this processor, and prints the object file in hexadecimal."""

from llvmlite import binding as llvm
from numba import cfunc

from thinkcost.measuring.traces.kernel.entry_points import SIGNATURES
from thinkcost.measuring.traces.kernel_loader import target_machine


def object_file() -> bytes:
    machine, modules = target_machine(), []
    for function, signature in SIGNATURES.items():
        compiled = cfunc(signature, error_model="numpy")(function)
        module = llvm.parse_assembly(compiled.inspect_llvm())
        # Export only the entry point, under its Python name. LLVM can then remove all that it does not use.
        for symbol in *module.functions, *module.global_variables:
            if symbol.name == compiled.native_name:
                symbol.name = function.__name__
            elif not symbol.is_declaration:
                symbol.linkage = "internal"
        modules.append(module)
    kernel = modules.pop()
    for module in modules:
        kernel.link_in(module)
    passes = llvm.create_new_module_pass_manager()
    passes.add_ipsccp_pass()  # Finds that no function returns an error,
    passes.add_simplify_cfg_pass()  # so that the branches that report errors to Python can go.
    passes.add_global_dead_code_eliminate_pass()
    passes.run(kernel, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    _check_self_contained(kernel)
    return machine.emit_object(kernel)


def _check_self_contained(kernel: llvm.ModuleRef) -> None:
    """A call into numba or Python would crash the process that loads the kernel."""
    symbols = *kernel.functions, *kernel.global_variables
    if outside := [symbol.name for symbol in symbols if symbol.is_declaration and not symbol.name.startswith("llvm.")]:
        raise RuntimeError(f"The kernel may not allocate memory or raise an error, but it uses {outside}.")


if __name__ == "__main__":
    print("\n" + object_file().hex())
