"""Expert iteration, the critic and conjectures for the built-in policy, on a user's own project."""
