"""Turns a function that runs a loop of its own, as `model.learn` does, into one that is resumed step by step."""

import queue
import threading
from collections.abc import Callable
from typing import Any


class Coroutine:
    """Runs an endless `body` on a thread that takes strict turns with the caller, so nothing runs at once."""

    def __init__(self) -> None:
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._failure: str | None = None

    def start(self, body: Callable[[Any], object]) -> None:
        """Have the first `resume` call `body` with its message."""
        self._thread = threading.Thread(target=self._run, args=[body], name="kmax-gym learner", daemon=True)
        self._thread.start()

    def _run(self, body: Callable[[Any], object]) -> None:
        try:
            body(self._receive())
        except BaseException as error:
            self._outbox.put(error)

    def _receive(self) -> Any:
        message = self._inbox.get()
        if message is GeneratorExit:
            raise GeneratorExit
        return message

    def pause(self, answer: Any) -> Any:
        """In `body`: have `resume` return `answer`, and wait for its next message."""
        self._outbox.put(answer)
        return self._receive()

    def resume(self, message: Any) -> Any:
        """Let `body` run until it pauses, and raise what it raises."""
        if self._failure is not None:
            raise ValueError(f"this learner was stopped by {self._failure}: call reset()")
        try:
            self._inbox.put(message)
            answer = self._outbox.get()
            if isinstance(answer, BaseException):
                raise answer
        except BaseException as error:  # Ctrl-C too: the body must not go on beside the caller
            self._failure = repr(error)
            self.close()
            raise
        return answer

    def close(self) -> None:
        """End `body` at its next pause."""
        self._inbox.put(GeneratorExit)
        if threading.current_thread() is not self._thread:  # the garbage collector may call this from there
            self._thread.join()
