"""Find squamous cell carcinoma in CLE sequences and NBI frames."""
