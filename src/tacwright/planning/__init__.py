"""Plans, the shared subgoal cache and replanning, after BFS-Prover-V2 (arXiv 2509.06493)."""
