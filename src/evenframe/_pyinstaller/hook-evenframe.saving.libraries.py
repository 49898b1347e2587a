"""PyInstaller's hook: these files are used only if the game itself imports their library."""

from evenframe.saving.libraries import FILES

excludedimports = list(FILES.values())
