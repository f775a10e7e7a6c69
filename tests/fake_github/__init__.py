"""A GitHub Enterprise Server on loopback: real HTTP, real git, and the faults that the real one has."""
