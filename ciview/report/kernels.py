"""Finding notebooks and running them."""

from __future__ import annotations

import ast
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from ciview.disk.paths import NOTEBOOKS
from ciview.errors import CiviewError, UsageError
from ciview.text.plain import plain

_START_PATIENCE_S = 60


def read_notebook(path: Path, parameters: Mapping[str, str], cleared: Iterable[str] = ()) -> NotebookNode:
    """The notebook, with the parameters set after its cell that is tagged `parameters`, and those `cleared` None."""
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
    lines = [f"{name} = None" for name in cleared if name in defaults]
    lines += [f"{name} = {_typed(name, text, defaults[name])!r}" for name, text in parameters.items()]
    if lines:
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
def kernel(variables: Mapping[str, str]) -> Iterator[AsyncKernelClient]:
    """A kernel of this very Python, whatever kernels the user has installed. Several notebooks may share it."""
    with tempfile.TemporaryDirectory(prefix="ciview-") as folder:
        sockets = {"transport": "ipc", "ip": f"{folder}/k"} if os.name == "posix" and len(folder) < 90 else {}
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **sockets)
        environment = {**os.environ, "CIVIEW_REPORT": "1", **variables}
        client = None
        try:
            with _interruptible(manager):
                run_sync(manager.start_kernel)(
                    env=environment, extra_arguments=["--HistoryManager.enabled=False"], stderr=subprocess.DEVNULL
                )
            with _interruptible(manager):
                client = manager.client()
                client.start_channels(stdin=False, hb=False)
                run_sync(client.wait_for_ready)(timeout=_START_PATIENCE_S)
            yield client
        finally:
            with _interruptible(manager):
                if client:
                    client.stop_channels()
                run_sync(manager.shutdown_kernel)(now=True)


def run(notebook: NotebookNode, path: Path, client: AsyncKernelClient) -> None:
    """Fill in the notebook's outputs. The user's runs in its own folder, as in JupyterLab; a shipped one, here."""
    folder = Path.cwd() if path.parent == NOTEBOOKS else path.absolute().parent
    # A reset collects garbage. What outlives one is modules, which the next need not search again.
    fresh_start = f"%reset -f\n__import__('gc').freeze()\n__import__('os').chdir({str(folder)!r})"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(fresh_start))
    runner = NotebookClient(notebook, timeout=None, record_timing=False)
    runner.kc = client
    # Cell by cell, since `execute` would take the signals over.
    for at, cell in enumerate(notebook.cells):
        try:
            with _interruptible(client.parent):
                runner.execute_cell(cell, at)
        except CellExecutionError as error:
            if error.ename in ("UsageError", "CiviewError"):
                raise (UsageError if error.ename == "UsageError" else CiviewError)(error.evalue) from None
            raise CiviewError(
                f"{path} failed with {error.ename}: {plain(error.evalue)}\nin this cell:\n{cell.source}"
            ) from None
        except DeadKernelError:
            raise CiviewError(f"{path} stopped its kernel, perhaps for lack of memory") from None


@contextmanager
def _interruptible(manager: Any) -> Iterator[None]:
    """Ctrl-C kills the kernel, and is raised when the block ends: inside asyncio it would leave tasks that complain."""
    interrupted = False

    def kill(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        if manager.has_kernel:
            manager.provisioner.process.kill()

    before = {number: signal.signal(number, kill) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if interrupted:
            raise KeyboardInterrupt from None
