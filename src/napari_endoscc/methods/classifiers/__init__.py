"""Classifiers of feature vectors. scikit-learn fits them; plain arrays store and apply them."""
