"""PyInstaller's hook: `evenframe.replay` and its kin are imported by name, when first used."""

from PyInstaller.utils.hooks import copy_metadata  # type: ignore[import-untyped]

from evenframe._pyinstaller import library_modules

hiddenimports = library_modules()
excludedimports = ["matplotlib", "rich"]  # large, and only for the lab; a game's own import counts
datas = copy_metadata("evenframe")  # a recording names the version that wrote it
