"""The vocabulary: frozen records and protocols, with no I/O."""
