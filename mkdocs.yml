site_name: axisfold
site_description: Statistics of arrays along any axes, at the speed of memory, with the right answer
site_dir: build/site
use_directory_urls: false  # So that the site can be read from the disk, without a server.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /source/
exclude_docs: "!/source/**"  # By default, a folder such as .github is left out.
watch: [python/axisfold, CHANGELOG.md, CONTRIBUTING.md]

theme:
  name: material
  font: false
  icon:
    logo: material/sigma
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: custom
      toggle: {icon: material/weather-night, name: Dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      toggle: {icon: material/weather-sunny, name: Light mode}
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.sections
    - navigation.tabs
    - toc.follow
extra_css: [style.css]

hooks: [tools/manual.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # It reads the sources, and needs no build.
            docstring_style: google
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 88
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_source: false
markdown_extensions:
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

nav:
  - Learn:
      - README.md
      - install.md
      - tutorial.md
      - Guides:
          - Unedited programs: guides/accelerate.md
          - xarray: guides/xarray.md
          - pandas: guides/pandas.md
          - guides/time-series.md
          - guides/images.md
          - guides/large-data.md
          - PyTorch: guides/pytorch.md
          - C++: guides/cpp.md
          - Ascend: guides/ascend.md
  - API:
      - api/README.md
      - Arguments and results: api/arguments.md
      - api/reductions.md
      - api/extents.md
      - api/transforms.md
      - api/order.md
      - api/pairs.md
      - api/shorthand.md
      - api/running.md
      - pandas and xarray: api/accessors.md
      - PyTorch: api/torch.md
  - Reference:
      - reference/README.md
      - Statistics:
          - reference/reductions.md
          - reference/extents.md
          - reference/order.md
          - reference/pairs.md
      - Data:
          - reference/inputs.md
          - reference/large-data.md
      - Guarantees:
          - reference/accuracy.md
          - reference/limits.md
          - reference/threads.md
          - reference/types.md
      - Interfaces:
          - accelerate(): reference/accelerate.md
          - pandas: reference/pandas.md
          - xarray: reference/xarray.md
          - reference/pytorch.md
          - reference/cpp.md
          - reference/cann.md
          - reference/ascend.md
          - reference/card.md
  - Benchmarks: benchmarks.md
  - Internals:
      - internals/architecture.md
      - internals/error-bounds.md
      - internals/windows.md
      - internals/groups.md
      - internals/order.md
      - internals/testing.md
      - CONTRIBUTING.md
      - Ascend:
          - internals/ascend-kernels.md
          - internals/ascend-model.md
          - internals/ascend-estimates.md
  - Changelog: CHANGELOG.md
