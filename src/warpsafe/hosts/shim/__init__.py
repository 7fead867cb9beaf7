"""What every library that `run` puts into a program has in common. It knows no API.

`shim.c` forwards each call to `warpsafe run`, which gives orders through a `Peer` until it has the result. `signatures`
writes the C functions that forward, `building` compiles them, and `lines` finds the line that made a call.
"""
