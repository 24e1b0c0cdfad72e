"""Users' files in, edited files out."""
