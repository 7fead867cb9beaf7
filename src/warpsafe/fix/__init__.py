"""`warpsafe fix`: proposes edits on the source's syntax tree, and keeps those that a check bears out.

`repair.patched` is the whole job as one function. `remedies/` has the kinds of edit, and says which cause each is for.
"""
