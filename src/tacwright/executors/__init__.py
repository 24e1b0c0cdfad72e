"""Where the work runs: on this machine, on a Ray cluster, or in Isabelle."""
