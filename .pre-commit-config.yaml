# The quick checks of scripts/lint and .ci/run. They run from .venv, so their versions are those in uv.lock.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: lint-imports
        name: import layers
        entry: .venv/bin/lint-imports --no-logo
        language: system
        files: (\.py|^pyproject\.toml)$
        pass_filenames: false
      - id: uv-lock
        name: uv.lock is up to date
        entry: .venv/bin/uv lock --check
        language: system
        files: ^(pyproject\.toml|uv\.lock)$
        pass_filenames: false
