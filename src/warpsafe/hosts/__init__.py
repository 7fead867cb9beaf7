"""`warpsafe run`: the launches of an unmodified Python program, each checked before the device gets it.

`startup` and `capture` run inside the program, whose Python need not have warpsafe. The rest runs in the command.
"""
