"""The Data step: the study, its recordings and whose they are."""
