"""A general chat model as a prover, with the built-in one in the gaps of its proofs."""
