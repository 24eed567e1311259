"""Finding notebooks and running them."""

from __future__ import annotations

import ast
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from ciview.errors import CiviewError, UsageError
from ciview.text.plain import plain


def read_notebook(path: Path, parameters: Mapping[str, str]) -> NotebookNode:
    """The notebook, with the parameters set after its cell that is tagged `parameters`."""
    try:
        notebook: NotebookNode = nbformat.read(path, as_version=4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise CiviewError(f"{path} is not a notebook: {getattr(error, 'strerror', None) or error}") from None
    tagged = [at for at, cell in enumerate(notebook.cells) if "parameters" in cell.metadata.get("tags", ())]
    try:
        defaults = _defaults(notebook.cells[tagged[0]].source) if tagged else {}
    except SyntaxError as error:
        raise CiviewError(f"{path} has a syntax error in its parameters: {error.msg}") from None
    if unknown := parameters.keys() - defaults.keys():
        raise UsageError(f"{path.name} has no parameter {min(unknown)}; it has {', '.join(defaults) or 'none'}")
    if parameters:
        lines = [f"{name} = {_typed(name, text, defaults[name])!r}" for name, text in parameters.items()]
        notebook.cells.insert(tagged[0] + 1, nbformat.v4.new_code_cell("\n".join(lines)))
    return notebook


def _defaults(source: str) -> dict[str, object]:
    defaults: dict[str, object] = {}
    for node in ast.parse(TransformerManager().transform_cell(source)).body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            value = None
            with suppress(ValueError, TypeError):  # It is computed.
                value = node.value and ast.literal_eval(node.value)
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            defaults |= {target.id: value for target in targets if isinstance(target, ast.Name)}
    return defaults


def _typed(name: str, text: str, default: object) -> object:
    """Of its default's type. Otherwise it stays text, since a hash such as 1e5 looks like a number."""
    try:
        if isinstance(default, bool):
            return {"true": True, "false": False}[text.lower()]
        return type(default)(text) if isinstance(default, int | float) else text
    except (KeyError, ValueError):
        kind = {bool: "true or false", int: "a whole number"}.get(type(default), "a number")
        raise UsageError(f"the parameter {name} takes {kind}, not {text!r}") from None


@contextmanager
def kernel(variables: Mapping[str, str]) -> Iterator[AsyncKernelManager]:
    """A kernel of this very Python, whatever kernels the user has installed. Several notebooks may share it."""
    with tempfile.TemporaryDirectory(prefix="ciview-") as folder:
        sockets = {"transport": "ipc", "ip": f"{folder}/k"} if os.name == "posix" and len(folder) < 90 else {}
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **sockets)
        environment = {**os.environ, **variables, "CIVIEW_REPORT": "1"}
        run_sync(manager.start_kernel)(
            env=environment, extra_arguments=["--HistoryManager.enabled=False"], stderr=subprocess.DEVNULL
        )
        try:
            yield manager
        finally:
            run_sync(manager.shutdown_kernel)(now=True)


def run(notebook: NotebookNode, path: Path, manager: AsyncKernelManager) -> None:
    """Fill in the notebook's outputs. It runs in its own folder, as it does in JupyterLab."""
    fresh_start = f"%reset -f\n__import__('os').chdir({str(path.absolute().parent)!r})"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(fresh_start))
    client = NotebookClient(notebook, km=manager, timeout=None, record_timing=False)
    try:
        client.execute()
    except CellExecutionError as error:
        if error.ename in ("UsageError", "CiviewError"):
            raise (UsageError if error.ename == "UsageError" else CiviewError)(error.evalue) from None
        failed = next(cell for cell in notebook.cells if any(o.output_type == "error" for o in cell.get("outputs", ())))
        raise CiviewError(
            f"{path} failed with {error.ename}: {plain(error.evalue)}\nin this cell:\n{failed.source}"
        ) from None
    except DeadKernelError:
        if manager.shutting_down:  # nbclient catches Ctrl-C, and ends the kernel.
            raise KeyboardInterrupt from None
        raise CiviewError(f"{path} stopped its kernel, perhaps for lack of memory") from None
    finally:
        if client.kc:
            client.kc.stop_channels()
