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
  - Starting:
      - platforms.md
      - run.md
      - tutorial.md
      - porting.md
      - engines.md
      - coming-from.md
      - demo.md
  - Time:
      - loop.md
      - motion.md
      - modes.md
      - pacing.md
  - Gameplay and AI:
      - ai.md
      - schedule.md
      - scripts.md
      - jobs.md
      - preempt.md
      - detail.md
      - crowds.md
      - phases.md
  - Saving and replay:
      - saving.md
      - resumable.md
      - replay.md
      - determinism.md
  - Network:
      - network.md
      - server.md
      - headless.md
  - Trouble:
      - faq.md
      - profiling.md
  - Reference:
      - glossary.md
      - api.md
      - limits.md
      - internals/benchmarks.md
      - internals/architecture.md
  - Formats:
      - internals/recording-format.md
      - internals/save-format.md
      - internals/run-format.md
      - internals/wire-format.md
