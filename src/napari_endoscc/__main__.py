"""`python -m napari_endoscc` is the `endoscc` command."""

from napari_endoscc.cli.main import main

raise SystemExit(main())
