"""What fits and evaluations found, as plain data. `ivbandit.logs` gives these types to users."""
