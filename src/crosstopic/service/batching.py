"""Requests that arrive while a model is busy are answered together."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

MOST = 64  # questions that a batch is filled up to
LARGE = 200_000  # bytes of a request, beyond which it waits only for other large ones, and no small one for it
_PATIENCE, _LONGEST_WAIT = 0.25, 0.05  # of a batch's time, and seconds, that the next waits to fill at most
_WORKER = ThreadPoolExecutor(1)  # models answer one batch at a time, away from the event loop
_SLOW_WORKER = ThreadPoolExecutor(1)


async def slowly[T](function: Callable[..., T], *arguments: object) -> T:
    """Long work, one piece at a time, beside the batches."""
    return await asyncio.get_running_loop().run_in_executor(_SLOW_WORKER, function, *arguments)


class RequestBatcher[Question, Answer]:
    """Calls `answer` on many requests' questions at once. A request that comes alone does not wait for others."""

    def __init__(self, answer: Callable[[Sequence[Question]], Sequence[Answer]]) -> None:
        self._answer = answer
        self._waiting: list[tuple[Sequence[Question], asyncio.Future[Sequence[Answer]]]] = []
        self._working: asyncio.Task[None] | None = None

    async def ask(self, questions: Sequence[Question], size: int = 0) -> Sequence[Answer]:
        """An answer for each question. Together they have `size` bytes."""
        if not questions:
            return []
        if size > LARGE:
            return await slowly(self._answer, questions)
        future: asyncio.Future[Sequence[Answer]] = asyncio.get_running_loop().create_future()
        self._waiting.append((questions, future))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return await asyncio.shield(future)

    async def _work(self) -> None:
        while self._waiting:
            batch = [self._waiting.pop(0)]
            while self._waiting and sum(len(questions) for questions, _ in batch) < MOST:
                batch.append(self._waiting.pop(0))
            start, expected = time.monotonic(), len(batch)
            await self._settle(batch)
            await self._gather(expected + len(self._waiting), _PATIENCE * (time.monotonic() - start))

    async def _gather(self, expected: int, seconds: float) -> None:
        """Clients that were just answered soon ask again. Otherwise they would take turns, in two half batches."""
        end = time.monotonic() + min(seconds, _LONGEST_WAIT)
        while len(self._waiting) < min(expected, MOST) and expected > 1 and time.monotonic() < end:
            await asyncio.sleep(0.001)

    async def _settle(self, batch: list[tuple[Sequence[Question], asyncio.Future[Sequence[Answer]]]]) -> None:
        every = [question for questions, _ in batch for question in questions]
        try:
            answers = iter(await asyncio.get_running_loop().run_in_executor(_WORKER, self._answer, every))
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            for request in batch if len(batch) > 1 else ():  # one bad request must not fail the others
                await self._settle([request])
        else:
            for questions, future in batch:
                future.set_result([next(answers) for _ in questions])
