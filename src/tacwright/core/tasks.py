"""Running several things at once, and leaving none behind."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

A = TypeVar("A")
T = TypeVar("T")


async def cancel_all(tasks: Iterable[asyncio.Future[Any]]) -> None:
    """Returns once they have ended. Their errors are not raised."""
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def together(works: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Their results, in order. The first error is raised as it is, once the rest are cancelled."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancel_all(tasks)


async def in_order(
    works: AsyncIterable[tuple[Coroutine[Any, Any, T], int]], capacity: Callable[[], int]
) -> AsyncGenerator[T, None]:
    """Streams their results. Each has a weight, and none is drawn while `capacity` is in flight."""
    in_flight: deque[tuple[asyncio.Task[T], int]] = deque()
    held = 0

    async def oldest() -> T:
        nonlocal held
        result = await in_flight[0][0]
        held -= in_flight.popleft()[1]
        return result

    try:
        async for work, weight in works:
            in_flight.append((asyncio.create_task(work), weight))
            held += weight
            while in_flight and held >= capacity():
                yield await oldest()
        while in_flight:
            yield await oldest()
    finally:
        await cancel_all(task for task, _ in in_flight)


async def each(items: Iterable[A], work: Callable[[A], Awaitable[T]], at_once: int) -> list[T]:
    """The results in order. An item is not drawn until its work can begin."""
    numbered, results = enumerate(items), dict[int, T]()

    async def runner() -> None:
        for number, item in numbered:
            results[number] = await work(item)

    await together(runner() for _ in range(at_once))
    return [results[number] for number in range(len(results))]
