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
  - index.md
  - Guide:
      - guide/first-fit.md
      - guide/from-arch.md
      - guide/forecasts.md
      - guide/inference.md
      - guide/risk.md
      - guide/portfolios.md
      - guide/daily-job.md
      - guide/tutorial.md
      - guide/default-rates.md
      - guide/distributions.md
      - guide/extending.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - reference/settings.md
      - reference/config.md
      - reference/data.md
      - reference/models.md
      - reference/inference.md
      - reference/risk.md
      - reference/positions.md
      - reference/instruments.md
      - reference/portfolios.md
      - reference/correlations.md
      - reference/runs.md
      - reference/reports.md
      - reference/server.md
      - reference/default-rates.md
      - reference/estimators.md
      - reference/glossary.md
  - Evidence and design:
      - validation.md
      - architecture.md
