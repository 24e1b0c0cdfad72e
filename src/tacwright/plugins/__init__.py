"""Users' Python code in the roles of policy, critic, order, strategy, prover and planner."""
