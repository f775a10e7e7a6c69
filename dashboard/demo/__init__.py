"""The made-up team that `signbook demo` shows. `build.py` lists its parts."""
