site_name: milrun
site_description: Studies in multiple-instance learning
use_directory_urls: false  # so that the built pages also open as files

# The site is laid out like the repository, so these paths start from its root. The hook fills in the API reference.
nav:
  - Home: README.md
  - Your own data:
      - docs/tutorial.md
      - docs/file-formats.md
      - docs/cohorts.md
      - docs/outcomes.md
      - docs/explanations.md
  - Models and reports:
      - docs/leaks.md
      - docs/models.md
      - docs/output.md
  - Your own method:
      - docs/adding-a-method.md
      - docs/config.md
      - docs/datasets.md
  - Results:
      - docs/findings.md
      - docs/methods.md
      - docs/auto.md
  - Programs and large jobs:
      - docs/python.md
      - docs/performance.md
  - API reference: docs/public.yaml
  - docs/glossary.md
  - Working on milrun:
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md

hooks: [scripts/site_pages.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # web fonts would come from another host
  features: [content.code.copy, navigation.indexes, search.highlight, toc.follow]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.escapeall  # as in CommonMark, which the reports are written in
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search: {separator: '[\s\-.,:()\[\]=]+'}
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            extensions: [scripts.api_pages]
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
