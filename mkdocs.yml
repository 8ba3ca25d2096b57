site_name: cvwrapr_py
theme: readthedocs
nav:
  - Getting started: index.md
  - Porting a script: porting.md
  - Recipes: recipes.md
  - Workflows: workflows.md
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
markdown_extensions:
  - def_list
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [scripts/render_numpydoc.py]
            # The members that are meant for users. The others serve the package itself.
            filters:
              - "^(coef|predict|predict_proba|decision_function|fit|score|plot|summary|vcov|format|to_frame|to_sksurv)$"
              - "^(add|pairwise|without_fits|aggr|perf|measures_test|tuned_pars|conf_mat|failures|failed|errors|selected)$"
              - "^(learner_model|tune_result|task|nzero|classes|classnames|sizes|thresholds|percent_correct|state|value)$"
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
