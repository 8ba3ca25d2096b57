site_name: cvwrapr_py
theme: readthedocs
nav:
  - Getting started: index.md
  - Porting a script: porting.md
  - Four workflows: workflows.md
  - Guide:
      - cross-validation.md
      - glmnet.md
      - learners.md
      - model-matrix.md
      - formula-models.md
      - survival.md
      - selection.md
      - diagnostics.md
      - honest-error.md
      - bootstrap.md
      - roc.md
      - experiments.md
      - caret.md
      - files.md
      - bridge.md
  - Trust:
      - differences.md
      - limits.md
      - validation.md
      - performance.md
  - Reference: reference.md
  - Contributing: contributing.md
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [scripts/fence_examples.py]
            heading_level: 3
            members: false
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
