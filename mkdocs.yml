site_name: volfit
use_directory_urls: false
strict: true
exclude_docs: "*.py*"
hooks: [docs/site_hooks.py]
theme: {name: readthedocs, highlightjs: false}
extra_css: [site.css]
markdown_extensions: [{toc: {permalink: true}}]
validation: {anchors: warn, omitted_files: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            filters: ["!^_"]
            inherited_members: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Start:
      - index.md
      - quick-start.md
      - tutorial.md
      - from-arch.md
      - glossary.md
  - Models and risk:
      - models.md
      - auto.md
      - events.md
      - long-memory.md
      - regimes.md
      - standard-errors.md
      - risk.md
      - portfolios.md
      - instruments.md
      - stress-and-margin.md
      - multivariate.md
      - default-rates.md
      - estimators.md
  - The daily job:
      - operating.md
      - data.md
      - positions.md
      - config.md
      - report.md
  - Reference:
      - api.md
      - own-model.md
      - architecture.md
      - accuracy-and-speed.md
