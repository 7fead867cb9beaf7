"""`warpsafe run`: the launches of an unmodified program. Every hook makes a `Dispatch`, and one `Consumer` takes them.

`startup` and `capture` run inside a Python program, whose Python need not have warpsafe. The rest runs in the command.
"""
