site_name: evenframe
site_description: A game loop and AI scheduler for Python.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
extra_css: [manual.css]
hooks: [docs/link_examples.py]
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
exclude_docs: |
  *.py
  __pycache__
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Overview: index.md
  - Starting: [tutorial.md, porting.md, run.md, engines.md]
  - Time: [loop.md, motion.md, schedule.md, scripts.md]
  - AI: [jobs.md, ai.md, crowds.md, headless.md]
  - Saving and playing together: [saving.md, replay.md, network.md]
  - Reference: [troubleshooting.md, limits.md, glossary.md, api.md]
  - Internals:
      - internals/benchmarks.md
      - internals/architecture.md
      - internals/demo.md
      - internals/save-format.md
      - internals/recording-format.md
      - internals/run-format.md
      - internals/wire-format.md
