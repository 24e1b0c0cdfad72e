"""Training data, the trainers, and the round loop of expert iteration."""
