"""What runs beside an agent, on a laptop or in CI. None of it needs Django."""
