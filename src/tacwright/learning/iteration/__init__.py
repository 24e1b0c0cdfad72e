"""Expert iteration, after BFS-Prover, BFS-Prover-V2 and InternLM2.5-StepProver."""
