"""One file per method, and what they share: models, score maps and confidence."""
