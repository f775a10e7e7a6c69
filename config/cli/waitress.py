"""The web server of `signbook serve`."""

import resource
from typing import Any

from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer, create_server

# Half of the files that a process may open are left for the database, git and large bodies.
MOST_CONNECTIONS = min(500, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)


class IdleClosingChannel(HTTPChannel):
    """When the server is full, a new connection closes the one that has been idle longest.

    waitress by itself stops accepting, so one client's idle connections would shut everybody out.
    """

    def __init__(self, server: Any, sock: Any, addr: Any, adj: Any, map: dict[int, Any]) -> None:
        if len(map) >= MOST_CONNECTIONS:
            idle = [
                other
                for other in map.values()
                if isinstance(other, IdleClosingChannel) and not other.requests
            ]
            if idle:
                min(idle, key=lambda other: other.last_activity).handle_close()
        super().__init__(server, sock, addr, adj, map)


def create_waitress(application: Any, **options: Any) -> Any:
    sockets: dict[int, Any] = {}
    # waitress's own limit is reached only if every connection has a request under way.
    options |= {"connection_limit": MOST_CONNECTIONS + 1, "asyncore_use_poll": True}
    server = create_server(application, sockets, **options)
    for listener in sockets.values():
        if isinstance(listener, BaseWSGIServer):
            listener.channel_class = IdleClosingChannel
    return server
