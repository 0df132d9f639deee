name: napari-endoscc
display_name: EndoSCC
categories: [Annotation, Image Processing, IO]
contributions:
  commands:
    - id: napari-endoscc.dock
      title: Open EndoSCC
      python_name: napari_endoscc.gui.dock:Dock
    - id: napari-endoscc.reader
      title: Open a study, a model or a recording
      python_name: napari_endoscc.gui.reader:get_reader
    - id: napari-endoscc.nbi_frames
      title: Open synthetic NBI frames
      python_name: napari_endoscc.gui.sample_data:nbi_frames
    - id: napari-endoscc.cle_sequence
      title: Open a synthetic CLE sequence
      python_name: napari_endoscc.gui.sample_data:cle_sequence
    - id: napari-endoscc.nbi_study
      title: Open a synthetic NBI study
      python_name: napari_endoscc.gui.sample_data:nbi_study
    - id: napari-endoscc.cle_study
      title: Open a synthetic CLE study
      python_name: napari_endoscc.gui.sample_data:cle_study
  widgets:
    - command: napari-endoscc.dock
      display_name: EndoSCC
  readers:
    - command: napari-endoscc.reader
      accepts_directories: true
      filename_patterns: [
        "*.endoscc", "*.endoscc-model", "*.mkt", "*.dcm", "*.dicom",
        "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.webp", "*.tif", "*.tiff",
        "*.mp4", "*.m4v", "*.mov", "*.avi", "*.mpg", "*.mpeg", "*.mkv", "*.webm", "*.mts", "*.wmv",
      ]
  sample_data:
    - {key: nbi, display_name: Synthetic NBI frames, command: napari-endoscc.nbi_frames}
    - {key: cle, display_name: Synthetic CLE sequence, command: napari-endoscc.cle_sequence}
    - {key: nbi-study, display_name: Synthetic NBI study, command: napari-endoscc.nbi_study}
    - {key: cle-study, display_name: Synthetic CLE study, command: napari-endoscc.cle_study}
