"""What the user sees and can interrupt while requests are under way."""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any

from thinkcost.output import tell


async def show_progress(status: Callable[[], str]) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    while not (console.is_terminal or console.is_jupyter):
        await asyncio.sleep(15)
        tell(status())
    start = time.monotonic()
    with Live(console=console, auto_refresh=False, transient=True) as live:
        while True:
            live.update(Text(f"{status()}, {time.monotonic() - start:,.0f} s"), refresh=True)
            await asyncio.sleep(0.25)


def run_apart(main: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Run in an event loop on another thread, since a notebook's own thread has one running."""
    interrupted = threading.Event()

    async def until_interrupted() -> None:
        task = asyncio.create_task(main())
        while not (task.done() or interrupted.is_set()):
            await asyncio.wait([task], timeout=0.1)
        task.cancel()
        await task

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        try:
            future = thread.submit(asyncio.run, until_interrupted())
            while not future.done():  # in steps, since an endless wait can miss Ctrl-C
                concurrent.futures.wait([future], timeout=0.2)
            future.result()
        finally:
            interrupted.set()
