"""The tester, the planner and the conjecturer that need no model."""
