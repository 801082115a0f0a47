"""Finding the folders that ship with the package."""

from pathlib import Path


def bundled(folder: str) -> Path:
    """Inside the package once installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder
