"""Keeps of a failed command and its output only what is known to be safe. Every way in uses it.

It needs no Django, so it runs beside the agent, and again on the server. A second pass changes nothing.
"""
