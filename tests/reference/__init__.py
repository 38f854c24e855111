"""The equations in plain NumPy, written for clarity. Nothing here imports ivbandit."""
