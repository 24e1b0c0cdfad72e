"""`verify --against`: checks that a solution proves what its task asked, and nothing easier."""
