site_name: evenframe
site_description: A game loop and AI scheduler for Python.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
extra_css: [manual.css]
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
  - tutorial.md
  - porting.md
  - faq.md
  - Guides:
      - loop.md
      - modes.md
      - motion.md
      - schedule.md
      - scripts.md
      - jobs.md
      - preempt.md
      - crowds.md
      - detail.md
      - phases.md
      - pacing.md
      - resumable.md
      - saving.md
      - replay.md
      - determinism.md
      - run.md
      - network.md
      - server.md
      - profiling.md
      - engines.md
      - coming-from.md
      - demo.md
      - platforms.md
  - Reference:
      - api.md
      - limits.md
      - benchmarks.md
      - recording-format.md
      - wire-format.md
      - save-format.md
      - run-format.md
      - architecture.md
