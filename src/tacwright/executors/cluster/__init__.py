"""The executor that works on a Ray cluster. Nothing outside this package imports Ray."""
