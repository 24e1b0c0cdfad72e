"""The proof graph, best-first search over it, and tidying what it finds."""
