name: napari-endoscc
display_name: EndoSCC
