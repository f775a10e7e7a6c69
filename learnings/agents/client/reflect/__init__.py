"""`signbook reflect`: proposes signs from what a person typed to their agent. It runs on their machine."""
