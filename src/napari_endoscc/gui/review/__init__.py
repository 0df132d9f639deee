"""The Review step: the gallery, suggestions and agreement between readers."""
