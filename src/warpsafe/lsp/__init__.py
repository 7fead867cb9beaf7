"""`warpsafe lsp`: findings and repairs in an editor, by the Language Server Protocol.

The server checks nothing itself. It runs `warpsafe check` and `warpsafe fix` on the saved file, and translates their
output. So the editor shows what CI shows, and a check that a newer save has made useless can be stopped at once.
"""
