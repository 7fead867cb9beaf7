site_name: warpsafe
strict: true
use_directory_urls: false # so that the pages also open from a disk
hooks: [tools/manual_links.py]
plugins: [search]
theme:
  name: readthedocs
  highlightjs: false # it would load from another host
  navigation_depth: 3
extra_css: [tables.css]
markdown_extensions:
  - toc: { permalink: true }
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - Overview: index.md
      - start/install.md
      - start/tutorial.md
  - Guides:
      - guides/launches.md
      - guides/run.md
      - guides/projects.md
      - guides/integrations.md
      - guides/fix.md
      - guides/proofs.md
      - guides/synchronization.md
      - guides/devices.md
  - Reference:
      - reference/command-line.md
      - reference/findings.md
      - reference/targets.md
      - reference/semantics.md
      - reference/cuda.md
      - reference/opencl.md
      - reference/shaders.md
      - reference/programs.md
      - reference/primitives.md
      - reference/glossary.md
  - Evidence:
      - evidence/accuracy.md
      - evidence/performance.md
  - Contributing:
      - Contributing: contributing/index.md
      - contributing/architecture.md
