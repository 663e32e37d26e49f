"""Running the requests' event loop, with a progress line and a clean stop on Ctrl-C."""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from thinkcost.output import print_notes


def run_event_loop[Result](main: Callable[[], Coroutine[Any, Any, Result]], status: Callable[[], str] | None) -> Result:
    """Run `main` to its end, and show `status` meanwhile. It gets a new thread, as a notebook's has a loop already."""
    interrupted = threading.Event()

    async def until_interrupted() -> Result:
        work = asyncio.create_task(main())
        progress = asyncio.create_task(_show_progress(status)) if status else None
        while not (work.done() or interrupted.is_set()):
            await asyncio.wait([work], timeout=0.1)
        if progress:
            progress.cancel()
        work.cancel()
        return await work

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        try:
            future = thread.submit(asyncio.run, until_interrupted())
            while not future.done():  # a wait with no timeout can miss Ctrl-C
                concurrent.futures.wait([future], timeout=0.2)
            return future.result()
        finally:
            interrupted.set()


async def _show_progress(status: Callable[[], str]) -> None:
    console = Console(stderr=True)
    while not (console.is_terminal or console.is_jupyter):
        await asyncio.sleep(15)
        print_notes(status())
    start = time.monotonic()
    with Live(console=console, auto_refresh=False, transient=True) as live:
        while True:
            live.update(Text(f"{status()}, {time.monotonic() - start:,.0f} s"), refresh=True)
            await asyncio.sleep(0.25)
