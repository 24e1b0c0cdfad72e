"""Self-play, after STP (arXiv 2502.00212): a conjecturer and a prover that train each other."""
