"""`warpsafe fix`: proposes edits to the source's text, and keeps those that a check of the edited text bears out."""
