"""GitHub on loopback, which can hang, and can call back in the middle of a request."""

import threading

from tests.fake_github.site import FakeGitHub


class Remote(FakeGitHub):
    def __init__(self, folder):
        super().__init__(folder)
        self.server.handle_error = lambda *request: None  # Killed clients break their connections.
        self.remaining = 10**9
        self.turn = threading.RLock()
        """Held to act as one step, as GitHub does when it merges."""
        self.hanging, self.released = None, threading.Event()
        self._tripwire = None

    def set_tripwire(self, matches, nth, *, after_acting, action):
        """Calls `action` at the nth matching request from now."""
        seen = []

        def tripwire(request, has_acted):
            if has_acted == after_acting and matches(request):
                seen.append(request)
                if len(seen) == nth:
                    action()

        self._tripwire = tripwire

    def clear_tripwire(self):
        with self.turn:
            self._tripwire = None

    def _answer(self, request):
        if len(request.body) < int(request.headers.get("Content-Length", 0)):
            return None
        if self.hanging and f"/{self.hanging.full_name}" in request.path:
            self.released.wait()
            return None
        with self.turn:
            self._trip(request, has_acted=False)
            response = super()._answer(request)
            self._trip(request, has_acted=True)
        return response

    def _trip(self, request, *, has_acted):
        if self._tripwire:
            self._tripwire(request, has_acted)
